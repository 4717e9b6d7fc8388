// The boxes of the flame graph and of its inverse.

/** @import { Tree } from '../model/tree.js' */
import { childNodes } from '../model/tree.js';
import { Box, widestFirst } from './box.js';

/** @typedef {{box: Box, firstWalk: number}} Group */

/** @param {Tree} tree */
export function topDownRoot(tree) {
    /** @type {(parent: Box | null, node: number) => Box} */
    const boxOf = (parent, node) => {
        const box = new Box(parent, node, expand);
        box.width = tree.width[node];
        box.total = tree.total[node];
        box.self = tree.self[node];
        box.base = tree.base[node];
        box.baseSelf = tree.baseSelf[node];
        box.states = tree.states.map(({ total }) => total[node]);
        return box;
    };
    /** @param {Box} box */
    const expand = (box) => {
        const nodes = childNodes(tree, box.node).filter((node) => tree.width[node] > 0);
        return widestFirst(
            box,
            nodes.map((node) => boxOf(box, node)),
        );
    };
    return boxOf(null, 0);
}

/**
 * Each node with time of its own starts a walk towards the root. A box holds the walks that have
 * met the same symbols so far; as a walk is in one box a row, it needs one link and one position.
 * @param {Tree} tree
 * @param {boolean} fold whether a walk passes over the symbols that it has met
 */
export function invertedRoot(tree, fold) {
    const position = new Int32Array(tree.parent.length);
    const nextWalk = new Int32Array(tree.parent.length);

    /** @type {(box: Box, firstWalk: number) => Box[]} */
    const split = (box, firstWalk) => {
        /** @type {Map<number, Group>} */
        const groups = new Map();
        const met = new Set(fold ? box.path.slice(1).map(({ node }) => tree.symbol[node]) : []);
        for (let walk = firstWalk, following; walk; walk = following) {
            following = nextWalk[walk];
            let node = box.parent ? tree.parent[position[walk]] : walk;
            while (met.has(tree.symbol[node])) node = tree.parent[node];
            position[walk] = node;
            if (!node) continue;
            const key = tree.symbol[node] + tree.place[node] * 2 ** 27;
            const group = groups.get(key) ?? startGroup(box, node);
            if (!group.firstWalk) groups.set(key, group);
            nextWalk[walk] = group.firstWalk;
            group.firstWalk = walk;
            addWalk(tree, group.box, walk, !box.parent);
            if (tree.total[node] > tree.total[group.box.node]) group.box.node = node;
        }
        const boxes = Array.from(groups.values(), (group) => group.box);
        return widestFirst(
            box,
            boxes.filter((each) => each.width > 0),
        );
    };
    /** @type {(parent: Box | null, node: number) => Group} */
    const startGroup = (parent, node) => {
        /** @type {Group} */
        const group = {
            box: new Box(parent, node, (box) => split(box, group.firstWalk)),
            firstWalk: 0,
        };
        return group;
    };

    const root = startGroup(null, 0);
    for (let node = 1; node < position.length; node++) {
        if (!tree.self[node] && !tree.baseSelf[node]) continue;
        nextWalk[node] = root.firstWalk;
        root.firstWalk = node;
    }
    return Object.assign(root.box, {
        width: tree.width[0],
        total: tree.total[0],
        base: tree.base[0],
    });
}

/**
 * @param {Tree} tree
 * @param {Box} box
 * @param {number} start the node where the walk began
 * @param {boolean} own whether the box is that node's
 */
function addWalk(tree, box, start, own) {
    box.width += tree.ownWidth[start];
    box.total += tree.self[start];
    box.base += tree.baseSelf[start];
    tree.states.forEach(({ self }, i) => (box.states[i] = (box.states[i] ?? 0) + self[start]));
    if (!own) return;
    box.self = box.total;
    box.baseSelf = box.base;
}
