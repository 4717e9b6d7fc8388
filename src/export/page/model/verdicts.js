// Chooses the verdicts that hold for what is shown. They were reached on whole runs, or on whole
// cases of a harness, and say nothing of any other part.

/** @import { Verdict } from '../decode/comparison.js' */
/** @import { Profile } from '../decode/profile.js' */
/** @import { State } from './state.js' */
/** @import { Tree } from './tree.js' */
import { isNarrowed } from './state.js';

export const CASE_LABEL = 'benchmark';

/** From the least alarming to the most. */
export const FINDING_ORDER = ['shrank', 'grew', 'unclear', 'regressed'];

/**
 * Returns the case that is shown, '' for whole runs, or null for a part that has no verdict.
 * @param {Profile} profile
 * @param {State} state
 */
export function judgedPart({ figures }, state) {
    if (!isNarrowed(state)) return '';
    const [label, ...others] = state.label;
    const chosen = figures.find(
        ({ name, headline }) => headline && label === `${CASE_LABEL}=${name}`,
    );
    return chosen && !isNarrowed({ ...state, label: others }) ? chosen.name : null;
}

/**
 * @param {Verdict | undefined} known
 * @param {Verdict | undefined} other
 */
function moreAlarming(known, other) {
    if (!known || !other) return known ?? other;
    const [a, b] = [known, other].map(({ finding }) => FINDING_ORDER.indexOf(finding));
    return b > a || (b === a && Math.abs(other.change) > Math.abs(known.change)) ? other : known;
}

/**
 * By symbol. Where all cases are shown, a function has its most alarming verdict.
 * @param {Profile} profile
 * @param {string | null} part as from judgedPart
 * @returns {Map<number, Verdict>}
 */
export function verdictsOn(profile, part) {
    const merged = new Map();
    for (const [within, verdicts] of profile.verdicts) {
        if (part !== '' && part !== within) continue;
        for (const [symbol, verdict] of verdicts)
            merged.set(symbol, moreAlarming(merged.get(symbol), verdict));
    }
    return merged;
}

/**
 * Each node's most alarming verdict, among the cases in which it has time of its own.
 * @param {Profile} profile
 * @param {Tree} tree
 */
export function verdictsByNode({ verdicts, origins, samples }, tree) {
    const byOrigin = origins.map(({ labels }) => verdicts.get(labels.get(CASE_LABEL) ?? ''));
    /** @type {Map<number, Verdict | undefined>} */
    const byNode = new Map();
    tree.chosen.forEach((sample, i) => {
        const node = tree.leaf[i];
        const verdict = byOrigin[samples.origin[sample]]?.get(tree.symbol[node]);
        if (verdict) byNode.set(node, moreAlarming(byNode.get(node), verdict));
    });
    return byNode;
}
