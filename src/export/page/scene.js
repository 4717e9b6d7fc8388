// Everything that follows from the profile and the state. Each stage is redone only when its
// inputs change, which keeps a zoom or a search quick on a large profile.

/** @import { Profile } from './decode/profile.js' */
/** @import { State } from './model/state.js' */
import { Palette } from './draw/colors.js';
import { followZoom } from './layout/box.js';
import { chartRoots } from './layout/chart.js';
import { invertedRoot, topDownRoot } from './layout/flame.js';
import { memo } from './memo.js';
import { mainCallees, ownView } from './model/own.js';
import { chooseSamples, withinRange } from './model/samples.js';
import { searchTree } from './model/search.js';
import { sumBySymbol } from './model/statistics.js';
import { buildTree } from './model/tree.js';
import { judgedPart, verdictsByNode, verdictsOn } from './model/verdicts.js';

/** @typedef {ReturnType<ReturnType<typeof sceneMaker>>} Scene */

/** @param {Profile} profile */
export function sceneMaker(profile) {
    const [
        chosenMemo,
        rangeMemo,
        plainMemo,
        treeMemo,
        sumsMemo,
        rootsMemo,
        searchMemo,
        paletteMemo,
        linedMemo,
        verdictsMemo,
        nodeVerdictsMemo,
        ownMemo,
        calleesMemo,
        zoomMemo,
    ] = Array.from({ length: 14 }, memo);
    const hasCases = profile.figures.some(({ headline }) => headline);
    const threaded = profile.origins.some(({ pid, tid }) => tid && tid !== pid);

    /**
     * @param {State} state
     * @param {boolean} dark
     */
    return (state, dark) => {
        const { view, search, process, thread, label, exclude, focus } = state;
        const hide = JSON.stringify(state.hide);
        const filters = JSON.stringify([process, thread, label, exclude, focus]);
        const anyTime = chosenMemo([filters], () => chooseSamples(profile, state));
        const { chosen, cut } = rangeMemo([anyTime, state.from, state.to], () =>
            withinRange(profile, anyTime, state),
        );

        const own = ownMemo([state.own, JSON.stringify([state.ownCode, state.libraryCode])], () =>
            state.own ? ownView(profile, state) : null,
        );

        // Tables come from the plain tree: folding takes time from the functions within a cycle.
        const plainShape = { ...state, ownView: own, fold: false, threads: false, lines: false };
        const plain = plainMemo([chosen, hide, own], () => buildTree(cut, chosen, plainShape));
        // The inverted view folds by itself, upwards from each leaf.
        const shape = {
            ...state,
            ownView: own,
            fold: state.fold && view !== 'inverted',
            threads: state.threads || (view === 'chart' && threaded),
        };
        const tree = treeMemo([plain, shape.fold, shape.threads, shape.lines], () =>
            shape.fold || shape.threads || shape.lines ? buildTree(cut, chosen, shape) : plain,
        );
        const roots = rootsMemo([tree, view, state.fold], () =>
            view === 'chart'
                ? chartRoots(profile, tree, (state.to || profile.duration) - state.from)
                : [view === 'inverted' ? invertedRoot(tree, state.fold) : topDownRoot(tree)],
        );

        const part = judgedPart(profile, state);
        const verdicts = verdictsMemo([part], () => verdictsOn(profile, part));
        // An inverted box stands for many nodes, so it has its function's verdict.
        const byNode =
            hasCases && part === '' && view !== 'inverted'
                ? nodeVerdictsMemo([tree], () => verdictsByNode(profile, tree))
                : null;
        return {
            profile,
            part,
            verdicts,
            state,
            anyTime,
            plain,
            tree,
            shape,
            roots,
            /** The box that fills the width; the chart has none. */
            zoomed: zoomMemo([roots, state.zoom], () =>
                view === 'chart' ? null : followZoom(profile, tree, roots[0], state.zoom),
            ),
            mainCallees: calleesMemo([plain], () => own && mainCallees(profile, plain, own)),
            sums: sumsMemo([plain], () => sumBySymbol(profile, plain, verdicts)),
            /** Built when first asked for. */
            lined: () =>
                linedMemo([plain], () => buildTree(cut, chosen, { ...plainShape, lines: true })),
            matches: searchMemo([tree, search], () =>
                search ? searchTree(profile, { tree, plain }, search) : null,
            ),
            palette: paletteMemo(
                [state.color, dark, verdicts, byNode],
                () => new Palette(profile, state.color, dark, verdicts, byNode),
            ),
        };
    };
}
