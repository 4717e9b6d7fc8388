// A fixed job that allocates, calls back from built-in functions, and recurses.
import { inspect } from 'node:util';

/** @type {(depth: number) => object} */
const tree = (depth) => ({ name: `n${depth}`, children: depth ? [tree(depth - 1), tree(depth - 1)] : [] });

for (let round = 0; round < Number(process.argv[2] ?? 150); round++) {
    const lines = inspect(JSON.parse(JSON.stringify(tree(9))), { depth: null }).split('\n');
    lines.sort((a, b) => a.length - b.length || (a < b ? -1 : 1));
}
