// The stalls of event loops, as marks on the timeline.

/** @import { Profile } from '../decode/profile.js' */
/** @import { Scene } from '../scene.js' */
import { formatDuration, formatMoment } from './format.js';

/** In pixels. A stall of a long recording would otherwise be too thin to see, or to point at. */
const LEAST_STALL_WIDTH = 3;

/**
 * The longest stall at this time, if there is one.
 * @param {Profile} profile
 * @param {number} time
 * @param {number} pixel the time that one stands for
 */
export function stallAt({ stalls }, time, pixel) {
    return stalls.find(
        (stall) =>
            time >= stall.time - pixel &&
            time <= stall.time + Math.max(stall.length, LEAST_STALL_WIDTH * pixel) + pixel,
    );
}

/**
 * @param {Profile['stalls'][number]} stall
 * @param {number} pixel
 */
export function describeStall({ time, length, text }, pixel) {
    return `${formatMoment(time, pixel)}: a stall of ${formatDuration(length)} in ${text}`;
}

/**
 * Among other values a stall is a strip above the bars. As the value itself it is a bar, as high
 * as it is long. Returns the words that explain the marks.
 * @param {CanvasRenderingContext2D} pen
 * @param {Scene} scene
 * @param {{width: number, top: number, floor: number}} area
 */
export function paintStalls(pen, { profile, palette }, { width, top, floor }) {
    const { stalls, duration } = profile;
    const longest = stalls[0].length;
    pen.fillStyle = palette.theme.stall;
    for (const { time, length } of stalls) {
        const left = Math.min((time / duration) * width, width - LEAST_STALL_WIDTH);
        const span = Math.max((length / duration) * width - 1, LEAST_STALL_WIDTH);
        const height = Math.max(((floor - top) * length) / longest, 4);
        if (profile.isOfStalls) pen.fillRect(left, floor - height, span, height);
        else pen.fillRect(left, top, span, 4);
    }
    const count = stalls.reduce((sum, stall) => sum + stall.count, 0);
    const words = count === 1 ? '1 stall of' : `${count} stalls, the longest`;
    return `${words} ${formatDuration(longest)}`;
}
