// Activity, or memory in use, over time. Dragging picks the range that filters the rest of the page.

/** @import { Profile } from '../decode/profile.js' */
/** @import { Store } from '../model/state.js' */
/** @import { Scene } from '../scene.js' */
import { Unit } from '../decode/profile.js';
import { hideTooltip, showTooltip } from '../draw/describe.js';
import { byId, canvasFont, element, freshPen } from '../draw/dom.js';
import { formatAmount, formatDuration, formatMoment } from '../draw/format.js';
import { describeLevel, paintLevels } from '../draw/levels.js';
import { paintAxis } from '../draw/paint.js';
import { describeStall, paintStalls, stallAt } from '../draw/stalls.js';
import { memo } from '../memo.js';
import { holding, unseen } from '../model/samples.js';

const AXIS_HEIGHT = 16;
const BIN_WIDTH = 4;

/**
 * The rate of these samples in each bin: busy threads for a time, or else a count per second.
 * A sample of CPU time stands for the stretch before it, and one of waiting for that after it.
 * Kernel time is
 * charged in whole ticks, so stretches overlap; a bin is capped at the threads that ran in it.
 * @param {Profile} profile
 * @param {Int32Array} chosen
 * @param {number} count of bins
 * @param {(sample: number) => boolean} counts a further filter
 */
function binRates(
    { samples, origins, duration, step, unit, interval, event },
    chosen,
    count,
    counts,
) {
    const bins = new Float64Array(count);
    const caps = new Float64Array(count);
    const threadsInBins = new Set();
    const lastBin = new Int32Array(origins.length).fill(-1);
    const binTime = duration / count;
    const isTime = unit === Unit.NANOSECONDS;
    const scale = isTime ? 1 : 1e9 / (unit === Unit.SAMPLES ? interval : 1);
    for (let at = 0; at < chosen.length; at++) {
        const sample = chosen[at];
        if (!counts(sample)) continue;
        const value = samples.value[sample];
        const origin = samples.origin[sample];
        const length = Math.min(Math.max(isTime ? value : 0, step), duration);
        const waits = event === 'delay' || (event === 'wall' && origins[origin].state !== 0);
        const start = Math.max(samples.time[sample] + (waits ? 0 : step - length), 0);
        const end = start + length;
        const rate = (value * scale) / length / binTime;
        for (let bin = Math.floor(start / binTime); bin < count && bin * binTime < end; bin++) {
            bins[bin] +=
                rate * (Math.min(end, (bin + 1) * binTime) - Math.max(start, bin * binTime));
            if (lastBin[origin] === bin) continue;
            lastBin[origin] = bin;
            const { tid } = origins[origin];
            if (!threadsInBins.has(tid * count + bin)) caps[bin] += isTime && tid ? 1 : Infinity;
            threadsInBins.add(tid * count + bin);
        }
    }
    return bins.map((rate, bin) => Math.min(rate, caps[bin]));
}

/**
 * For what is in use: how much of these samples had been allocated by the end of each bin.
 * @type {typeof binRates}
 */
function binAmounts({ samples, duration }, chosen, count, counts) {
    const bins = new Float64Array(count);
    for (const sample of chosen) {
        const bin = Math.min(Math.floor((samples.time[sample] / duration) * count), count - 1);
        if (counts(sample)) bins[bin] += samples.value[sample];
    }
    for (let bin = 1; bin < count; bin++) bins[bin] += bins[bin - 1];
    return bins;
}

/** @param {Profile} profile */
function hasLevels({ isLevel, unit, levels }) {
    return isLevel && unit === Unit.BYTES && levels.time.length > 0;
}

/**
 * @param {Profile} profile
 * @param {number} rate
 */
function formatRate(profile, rate) {
    if (profile.isLevel) return `${formatAmount(profile, rate)} allocated by then`;
    if (profile.unit !== Unit.NANOSECONDS)
        return `${formatAmount(profile, profile.unit === Unit.SAMPLES ? rate * profile.interval : rate)} a second`;
    if (!profile.rateIsThreads) return `${Math.round(rate * 100)}% CPU`;
    return `${rate.toFixed(1)} ${profile.event === 'await' ? 'tasks' : 'threads'}`;
}

export class Timeline {
    canvas = /** @type {HTMLCanvasElement} */ (byId('timeline'));
    /** @type {{anchor: number, from: number, to: number} | null} */
    drag = null;
    rates = new Float64Array(0);
    ratesMemo = memo();
    matchedMemo = memo();

    /**
     * @param {Store} store
     * @param {Scene} scene
     */
    constructor(store, scene) {
        this.store = store;
        this.scene = scene;
        byId('timeline-area').hidden = !scene.profile.duration;
        const { canvas } = this;
        canvas.addEventListener('pointerdown', (event) => {
            if (event.button !== 0) return;
            canvas.setPointerCapture(event.pointerId);
            this.drag = { anchor: this.timeAt(event), from: 0, to: 0 };
        });
        canvas.addEventListener('pointermove', (event) => this.follow(event));
        canvas.addEventListener('pointerleave', hideTooltip);
        canvas.addEventListener('pointerup', () => {
            if (this.drag) store.update(this.rangeOf(this.drag));
        });
        canvas.addEventListener('lostpointercapture', () => {
            this.drag = null;
            this.render(this.scene);
        });
        canvas.addEventListener('keydown', (event) => this.press(event));
    }

    /** @param {PointerEvent} event */
    timeAt({ offsetX }) {
        return (
            Math.min(Math.max(offsetX / this.canvas.clientWidth, 0), 1) *
            this.scene.profile.duration
        );
    }

    /**
     * A click picks the stall under it, or clears the range. A drag takes in a stall's start, which
     * is where its samples are.
     * @param {{anchor: number, from: number, to: number}} drag
     */
    rangeOf({ anchor, from, to }) {
        const { profile } = this.scene;
        const stall = stallAt(
            profile,
            to ? from : anchor,
            profile.duration / this.canvas.clientWidth,
        );
        if (stall && !to && stall.time !== this.store.state.from)
            return { from: stall.time, to: Math.min(stall.time + stall.length, profile.duration) };
        return { from: stall && to && profile.isOfStalls ? Math.min(stall.time, from) : from, to };
    }

    /** @param {PointerEvent} event */
    follow(event) {
        const { profile } = this.scene;
        const time = this.timeAt(event);
        const pixel = profile.duration / this.canvas.clientWidth;
        const bin = Math.min((time / profile.duration) * this.rates.length, this.rates.length - 1);
        let text = `${formatMoment(time, pixel)}: ${formatRate(profile, this.rates[Math.floor(bin)])}`;
        if (hasLevels(profile))
            text = `${formatMoment(time, pixel)}: ${describeLevel(profile, time)}`;
        const stall = stallAt(profile, time, pixel);
        if (stall) text = describeStall(stall, pixel);
        else if (profile.isOfStalls) text = `${formatMoment(time, pixel)}: no stall`;
        if (this.drag) {
            // A click that slips by a pixel or two is still a click, which clears the range.
            const { anchor } = this.drag;
            const moved = Math.abs(time - anchor) > 3 * pixel;
            this.drag.from = moved ? Math.min(anchor, time) : 0;
            this.drag.to = moved ? Math.max(anchor, time) : 0;
            if (moved) text = formatDuration(this.drag.to - this.drag.from);
            this.render(this.scene);
        }
        showTooltip([element('p', {}, text)], event.clientX, event.clientY);
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const { duration } = this.scene.profile;
        const { from, to } = this.store.state;
        const span = (to || duration) - from;
        /** @type {Record<string, number[]>} a move of the start, and the new length */
        const moves = {
            ArrowLeft: [-0.25, 1],
            ArrowRight: [0.25, 1],
            '+': [0.25, 0.5],
            '=': [0.25, 0.5],
            '-': [-0.5, 2],
        };
        if (!moves[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
        event.preventDefault();
        const length = Math.min(moves[event.key][1] * span, duration);
        const start = Math.min(Math.max(from + moves[event.key][0] * span, 0), duration - length);
        this.store.update({ from: start, to: start + length }, true);
    }

    /** @param {Scene} scene */
    render(scene) {
        this.scene = scene;
        const { profile, anyTime, matches, palette } = scene;
        const { clientWidth: width, clientHeight: height } = this.canvas;
        if (!profile.duration || !width) return;
        const finest = Math.max(
            profile.step,
            profile.unit === Unit.NANOSECONDS ? 8 * profile.interval : 0,
        );
        const count = Math.ceil(Math.min(width / BIN_WIDTH, profile.duration / finest));
        const binned = profile.isLevel ? binAmounts : binRates;
        this.rates = this.ratesMemo([anyTime, count], () => {
            const timeless = unseen(profile);
            return binned(profile, anyTime, count, (sample) => !timeless(sample));
        });
        const matched = this.matchedMemo(
            [anyTime, count, scene.state.search],
            () => matches && binned(profile, anyTime, count, holding(profile, matches.flags)),
        );

        const pen = freshPen(this.canvas, width, height);
        const floor = height - AXIS_HEIGHT;
        const peak = Math.max(...this.rates);
        const { tracked, resident } = profile.levels;
        const least = profile.unit === Unit.NANOSECONDS ? 1 : 1e-9;
        const top = Math.max(peak, least, ...(hasLevels(profile) ? [...tracked, ...resident] : []));
        /** @type {(rates: Float64Array, color: string) => void} */
        const bars = (rates, color) => {
            pen.fillStyle = color;
            rates.forEach((rate, bin) => {
                const [left, right] = [bin, bin + 1].map((edge) =>
                    Math.round((edge * width) / count),
                );
                pen.fillRect(left, floor, right - left, (-(floor - 14) * rate) / top);
            });
        };
        if (!profile.isOfStalls) {
            bars(this.rates, matched ? palette.fixed.group.fill : palette.theme.activity);
            if (matched) bars(matched, palette.fixed.match.fill);
        }
        let heading = `Peak ${formatRate(profile, peak)}`;
        if (hasLevels(profile))
            heading = paintLevels(pen, scene, { width, floor, scale: (floor - 14) / top });
        else if (profile.isLevel)
            heading = `${formatAmount(profile, peak)} in all, by when they were allocated`;
        if (profile.stalls.length) {
            const words = paintStalls(pen, scene, { width, top: 14, floor });
            heading = profile.isOfStalls ? words : `${heading}. Marked: ${words}`;
        }
        paintAxis(pen, palette, { from: 0, to: profile.duration }, [floor, width, AXIS_HEIGHT]);
        pen.fillStyle = palette.theme.rule;
        pen.fillRect(0, floor, width, 1);
        this.paintRange(pen, width, floor);

        const hint = `Drag to pick a time range${profile.stalls.length ? ', or click a stall' : ''}`;
        pen.font = canvasFont(11);
        pen.fillStyle = palette.theme.muted;
        pen.fillText(heading, 0, 6);
        if (!scene.state.to && width > pen.measureText(heading).width + 300)
            pen.fillText(hint, width - pen.measureText(hint).width, 6);
    }

    /**
     * @param {CanvasRenderingContext2D} pen
     * @param {number} width
     * @param {number} height
     */
    paintRange(pen, width, height) {
        const { profile, palette, state } = this.scene;
        const { from, to } = this.drag?.to ? this.drag : state;
        if (!to) return;
        const [left, right] = [from, to].map((time) =>
            Math.round((time / profile.duration) * width),
        );
        pen.fillStyle = `${palette.theme.paper}b0`;
        pen.fillRect(0, 0, left, height);
        pen.fillRect(right, 0, width - right, height);
        pen.strokeStyle = palette.theme.accent;
        pen.lineWidth = 2;
        pen.strokeRect(left + 1, 13, Math.max(right - left - 2, 1), height - 13);
    }
}
