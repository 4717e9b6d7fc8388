import { Block } from './block.js';

const block = await Block.open('wick-profile');
const strings = block.strings();
const header = block.table(['command', 'event', 'engine', 'unit', 'interval', 'start', 'duration', 'step']);
block.table(['text']);
block.table(['path', 'buildId']);
const functions = block.table(['name', 'fullName', 'file', 'module', 'kind', 'line', 'address'], ['name']);
const frames = block.table(['fn', 'line', 'flags'], ['fn']);
const stacks = block.table(['caller', 'frame'], ['caller']);
block.table(['rest', 'key', 'value']);
block.table(['program', 'thread', 'pid', 'tid', 'labels'], ['pid', 'tid']);
const samples = block.table(['stack', 'origin', 'time', 'value', 'count'], ['stack', 'time']);

const total = new Float64Array(stacks.caller.length);
samples.stack.forEach((stack, i) => (total[stack] += samples.value[i]));
for (let id = total.length - 1; id > 0; id--) total[stacks.caller[id]] += total[id];

document.title = strings[header.command[0]];
const canvas = document.body.appendChild(document.createElement('canvas'));
Object.assign(canvas, { width: innerWidth, height: 2000 });
const pen = canvas.getContext('2d');
const next = new Float64Array(total.length);
const depth = new Int32Array(total.length);
for (let id = 1; pen && id < total.length; id++) {
    const caller = stacks.caller[id];
    const width = (total[id] / total[0]) * canvas.width;
    next[id] = next[caller];
    next[caller] += width;
    depth[id] = depth[caller] + 1;
    pen.fillStyle = '#f0b070';
    pen.fillRect(next[id], depth[id] * 18, width - 0.5, 17);
    pen.fillStyle = '#000';
    const name = strings[functions.name[frames.fn[stacks.frame[id]]]];
    if (width > 20) pen.fillText(name.slice(0, width / 6), next[id] + 2, depth[id] * 18 + 12);
}
