// What colours mean. The hues follow Paul Tol's "light" scheme, which stays distinct under the
// common kinds of colour blindness and carries dark text.

/** @import { Verdict } from '../decode/comparison.js' */
/** @import { Profile } from '../decode/profile.js' */
/** @import { Box } from '../layout/box.js' */
/** @import { Tree } from '../model/tree.js' */
import { Flag, Kind, NO_OWN_CODE, STATES } from '../decode/symbols.js';
import { selfByFrame } from '../model/statistics.js';

/**
 * @typedef {object} Paint
 * @property {string} fill
 * @property {string} ink
 * @property {'hatched' | 'outlined'} [texture]
 */

/** @typedef {{name: string, paint: Paint, value?: number}} LegendEntry */

const Hue = {
    SAND: '#f3d172',
    ORANGE: '#ee8866',
    CYAN: '#99ddff',
    MINT: '#44bb99',
    PINK: '#ffaabb',
    BLUE: '#77aadd',
    OLIVE: '#aaaa00',
    CORNFLOWER: '#6f94e8',
    LILAC: '#d7a0e0',
    GREY: '#cfd2d6',
};

/** By STATES. */
const STATE_HUES = [
    Hue.SAND,
    Hue.OLIVE,
    Hue.PINK,
    Hue.CORNFLOWER,
    Hue.ORANGE,
    Hue.GREY,
    Hue.CYAN,
    Hue.MINT,
    Hue.LILAC,
];
/** A box with less of its time in one state is paler. */
const PURE_SHARE = 0.9;

/** Orange is left out, so that it always means the kernel. */
const LIBRARY_HUES = [Hue.SAND, Hue.BLUE, Hue.MINT, Hue.PINK, Hue.CYAN, Hue.OLIVE];

/** The colours of style/theme.css, for the theme that the document now has. */
function currentTheme() {
    const style = getComputedStyle(document.documentElement);
    const color = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`).trim();
    return {
        paper: color('paper'),
        ink: color('ink'),
        muted: color('muted'),
        faint: color('faint'),
        rule: color('strong-rule'),
        accent: color('accent'),
        activity: color('activity'),
        stall: color('grew'),
    };
}

/**
 * @param {string} color
 * @param {string} other
 * @param {number} share of other
 */
function mix(color, other, share) {
    const channels = [1, 3, 5].map((at) => {
        const [a, b] = [color, other].map((hex) => parseInt(hex.slice(at, at + 2), 16));
        return Math.round(a + (b - a) * share)
            .toString(16)
            .padStart(2, '0');
    });
    return `#${channels.join('')}`;
}

/**
 * @param {Profile} profile
 * @param {number} kind
 */
export function kindName({ kinds }, kind) {
    if (kind === Kind.PROGRAM) return 'Program';
    if (kind === Kind.THREAD) return 'Thread';
    return kind === Kind.MARKER ? '' : (kinds[kind]?.name ?? '');
}

/**
 * The libraries, in order of self time.
 * @param {Profile} profile
 */
function rankLibraries({ symbols, stacks, samples }) {
    const weights = new Float64Array(symbols.list.length);
    for (let i = 0; i < samples.stack.length; i++) {
        weights[stacks.symbol[samples.stack[i]]] += samples.value[i];
    }
    /** @type {Map<string, number>} */
    const sums = new Map();
    symbols.list.forEach(({ library, kind }, id) => {
        if (library && kind !== Kind.KERNEL)
            sums.set(library, (sums.get(library) ?? 0) + weights[id]);
    });
    return [...sums].sort((a, b) => b[1] - a[1]).map(([library]) => library);
}

export class Palette {
    /** @type {Map<string, Paint>} */
    #paints = new Map();

    /**
     * @param {Profile} profile
     * @param {string} scheme 'state', 'kind', 'library', or anything else for the one that says more
     * @param {boolean} dark
     * @param {Map<number, Verdict>} verdicts by symbol
     * @param {Map<number, Verdict | undefined> | null} byNode those of the tree's nodes, if they differ
     */
    constructor(profile, scheme, dark, verdicts, byNode) {
        this.profile = profile;
        this.verdicts = verdicts;
        this.byNode = byNode;
        this.dark = dark;
        this.theme = currentTheme();
        this.libraries = rankLibraries(profile).slice(0, LIBRARY_HUES.length);
        const managed = profile.symbols.list.some(
            ({ kind }) => kind >= Kind.JIT && kind !== Kind.MARKER,
        );
        /** Those that this profile has, the one that says most first. */
        this.schemes = [
            ...(profile.hasStates ? ['state'] : []),
            ...(!managed && this.libraries.length > 1
                ? ['library', 'kind']
                : this.libraries.length
                  ? ['kind', 'library']
                  : ['kind']),
        ];
        this.scheme = this.schemes.includes(scheme) ? scheme : this.schemes[0];
        const { paper, ink, muted, faint, rule } = this.theme;
        /** @type {Record<string, Paint>} */
        this.fixed = {
            group: { fill: mix(faint, rule, 0.45), ink },
            faded: { fill: faint, ink: muted },
            neutral: { fill: mix(faint, rule, 0.2), ink },
            marker: { fill: faint, ink, texture: 'hatched' },
            gone: { fill: paper, ink: muted, texture: 'outlined' },
            match: dark ? { fill: '#c3a6ff', ink: '#14171c' } : { fill: '#6d3fc9', ink: '#ffffff' },
        };
    }

    /**
     * @param {string} hue
     * @param {boolean} pale
     */
    paint(hue, pale = false) {
        const key = pale ? `${hue}+` : hue;
        let paint = this.#paints.get(key);
        if (!paint) {
            const fill = mix(hue, '#ffffff', pale ? 0.58 : this.dark ? 0 : 0.12);
            paint = { fill: this.dark ? mix(fill, this.theme.paper, 0.1) : fill, ink: '#14171c' };
            this.#paints.set(key, paint);
        }
        return paint;
    }

    /**
     * The name and hue of the legend entry that code falls under.
     * @param {number} frame
     */
    group(frame) {
        const { frames, functions, symbols, symbolOf } = this.profile;
        const [kind, flags] = [functions.kind[frames.fn[frame]], frames.flags[frame]];
        const { library } = symbols.list[symbolOf[frames.fn[frame]]];
        if (this.scheme !== 'library' || kind === Kind.KERNEL) {
            // Other tools' files mark only some frames.
            if (kind === Kind.NATIVE && !this.profile.engine)
                return ['Native or unmarked', Hue.SAND];
            const { name, color, interpretedColor } = this.profile.kinds[kind];
            return flags & Flag.INTERPRETED && interpretedColor
                ? [`${name}, interpreted`, interpretedColor]
                : [name, color];
        }
        const rank = this.libraries.indexOf(library);
        return rank < 0 ? ['Other', Hue.GREY] : [library, LIBRARY_HUES[rank]];
    }

    /**
     * @param {Tree} tree
     * @param {Box} box
     */
    verdictOf(tree, { node }) {
        return this.byNode ? this.byNode.get(node) : this.verdicts.get(tree.symbol[node]);
    }

    /**
     * A verdict is on a function. Of its boxes, those that changed as it did are the strong ones.
     * Growth in a harness's case is strong only if it is past the limit.
     * @param {Verdict | undefined} verdict
     * @param {Box} box
     */
    changePaint(verdict, box) {
        const trend = verdict?.trend;
        if (!box.total && trend !== 'shrank') return this.fixed.gone;
        if (!trend) return null;
        const changed = trend === 'grew' ? box.self > box.baseSelf : box.self < box.baseSelf;
        const isSlight = Boolean(verdict.within) && verdict.finding === 'grew';
        const paint = this.paint(trend === 'grew' ? Hue.ORANGE : Hue.BLUE, !changed || isSlight);
        return box.total ? paint : { ...paint, texture: this.fixed.gone.texture };
    }

    /**
     * @param {Tree} tree
     * @param {Box} box
     * @returns {Paint}
     */
    of(tree, box) {
        const { symbols, diff } = this.profile;
        const symbol = tree.symbol[box.node];
        const { kind } = symbols.list[symbol];
        const changed = diff && this.changePaint(this.verdictOf(tree, box), box);
        if (changed) return changed;
        if (kind < 0) return this.fixed.group;
        if (kind === Kind.MARKER) return this.fixed.marker;
        if (diff) return this.fixed.neutral;
        if (this.scheme === 'state') {
            const most = Math.max(...box.states);
            return this.paint(STATE_HUES[box.states.indexOf(most)], most < PURE_SHARE * box.total);
        }
        const hue = this.group(this.profile.stacks.frame[tree.stack[box.node]])[1];
        const flags = nodeFlags(this.profile, tree, box.node);
        return this.paint(hue, (flags & (Flag.INLINED | Flag.SUSPENDED)) > 0);
    }

    /**
     * The colours in use, each with the self time that has it.
     * @param {Tree} tree
     * @returns {LegendEntry[]}
     */
    legend(tree) {
        if (this.profile.diff) {
            const slight = { name: 'Grew within the limit', paint: this.paint(Hue.ORANGE, true) };
            return [
                { name: 'Own time grew', paint: this.paint(Hue.ORANGE) },
                ...(this.profile.figures.some(({ headline }) => headline) ? [slight] : []),
                { name: 'Own time shrank', paint: this.paint(Hue.BLUE) },
                { name: 'No clear change', paint: this.fixed.neutral },
                { name: 'Only in base', paint: this.fixed.gone },
            ];
        }
        if (this.scheme === 'state') {
            const states = tree.states.map(({ total }, i) => ({
                name: STATES[i][1],
                paint: this.paint(STATE_HUES[i]),
                value: total[0],
            }));
            const mixed = { name: 'Paler: mixed', paint: this.paint(Hue.SAND, true) };
            return [
                ...states.filter(({ value }) => value).sort((a, b) => b.value - a.value),
                mixed,
            ];
        }
        const { frames, symbols, symbolOf } = this.profile;
        const values = selfByFrame(this.profile, tree);
        const shown = values.reduce(
            (flags, value, frame) => (value >= 0 ? flags | frames.flags[frame] : flags),
            0,
        );
        const paler = [
            ...(shown & Flag.INLINED ? ['inlined'] : []),
            ...(shown & Flag.SUSPENDED ? ['suspended'] : []),
        ];
        /** @type {Map<string, Required<LegendEntry>>} */
        const entries = new Map();
        values.forEach((value, frame) => {
            if (value < 0) return;
            const { kind, name: own } = symbols.list[symbolOf[frames.fn[frame]]];
            const [name, hue] = kind === Kind.MARKER ? [own] : this.group(frame);
            const paint = hue ? this.paint(hue) : this.fixed.marker;
            entries.set(name, { name, paint, value: value + (entries.get(name)?.value ?? 0) });
        });
        // The switch makes these boxes, so no frame stands for them.
        const foreign = tree.self.reduce(
            (sum, self, node) => sum + (tree.symbol[node] === this.profile.noOwnCode ? self : 0),
            0,
        );
        if (foreign)
            entries.set(NO_OWN_CODE, {
                name: NO_OWN_CODE,
                paint: this.fixed.marker,
                value: foreign,
            });
        const sorted = [...entries.values()].sort((a, b) => b.value - a.value).slice(0, 12);
        const pale = { name: `Paler: ${paler.join(' or ')}`, paint: this.paint(Hue.SAND, true) };
        return paler.length ? [...sorted, pale] : sorted;
    }
}

/**
 * @param {Profile} profile
 * @param {Tree} tree
 * @param {number} node
 */
export function nodeFlags({ frames, stacks }, tree, node) {
    return frames.flags[stacks.frame[tree.stack[node]]];
}
