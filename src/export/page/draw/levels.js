// The live heap and resident memory over time, as two lines on the timeline.

/** @import { Profile } from '../decode/profile.js' */
/** @import { Scene } from '../scene.js' */
import { formatAmount } from './format.js';

/**
 * @param {Profile} profile
 * @param {number} time
 */
export function describeLevel(profile, time) {
    const { levels } = profile;
    const row = Math.max(levels.time.filter((start) => start <= time).length - 1, 0);
    const [live, resident] = [levels.tracked[row], levels.resident[row]];
    return `${formatAmount(profile, live)} live, ${formatAmount(profile, resident)} resident`;
}

/**
 * Draws both lines and marks the live heap's peak. Returns the words that explain them.
 * @param {CanvasRenderingContext2D} pen
 * @param {Scene} scene
 * @param {{width: number, floor: number, scale: number}} area scale is in pixels for a byte
 */
export function paintLevels(pen, { profile, palette }, { width, floor, scale }) {
    const { time, tracked, resident } = profile.levels;
    /** @type {(row: number) => number} */
    const left = (row) => (row < time.length ? (time[row] / profile.duration) * width : width);
    /** @type {(bytes: typeof tracked, color: string, dashes: number[]) => void} */
    const line = (bytes, color, dashes) => {
        pen.beginPath();
        bytes.forEach((value, row) => {
            pen.lineTo(left(row), floor - value * scale);
            pen.lineTo(left(row + 1), floor - value * scale);
        });
        pen.setLineDash(dashes);
        pen.strokeStyle = color;
        pen.lineWidth = 1.5;
        pen.stroke();
    };
    line(resident, palette.theme.muted, [3, 2]);
    line(tracked, palette.theme.accent, []);

    const peak = Math.max(...tracked);
    const row = tracked.indexOf(peak);
    pen.beginPath();
    pen.arc(Math.min(left(row), width - 4), floor - peak * scale, 3.5, 0, 2 * Math.PI);
    pen.fillStyle = palette.theme.accent;
    pen.fill();
    const [live, most] = [peak, Math.max(...resident)].map((bytes) => formatAmount(profile, bytes));
    return `Peak ${live} live (solid), ${most} resident (dashed). Shaded: the blocks below`;
}
