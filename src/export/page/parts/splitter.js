// Shares the window's height between the graph and the tables.

/** @import { Scene } from '../scene.js' */
import { byId } from '../draw/dom.js';
import { ROW_HEIGHT } from '../draw/paint.js';
import { layOut } from '../layout/rows.js';
import { memo } from '../memo.js';

const LEAST_ROWS = 10;
const MOST_SHARE = 0.7;
const MOST_SHARE_ABOVE_SOURCE = 0.5;
const FOOTER_HEIGHT = 42;

/**
 * The graph gets the height that a view needs when it opens, within limits, and keeps it: a
 * height that followed each zoom or filter would move the tables under the pointer.
 */
export class Splitter {
    graph = byId('graph');
    handle = byId('splitter');
    fitMemo = memo();

    /** @param {Splitter} [previous] that of another metric's view, whose drag still holds */
    constructor(previous) {
        /** @type {boolean} */
        this.dragged = previous?.dragged ?? false;
        if (previous?.dragged) this.graph.style.height = previous.graph.style.height;
        const { handle } = this;
        handle.addEventListener('pointerdown', (event) => {
            event.preventDefault();
            handle.setPointerCapture(event.pointerId);
        });
        handle.addEventListener('pointermove', ({ pointerId, clientY }) => {
            const { top, height } = handle.getBoundingClientRect();
            if (handle.hasPointerCapture(pointerId)) this.grow(clientY - top - height / 2);
        });
        handle.addEventListener('keydown', (event) => {
            if (event.key !== 'ArrowUp' && event.key !== 'ArrowDown') return;
            event.preventDefault();
            this.grow(event.key === 'ArrowUp' ? -2 * ROW_HEIGHT : 2 * ROW_HEIGHT);
        });
    }

    /** @param {number} pixels */
    grow(pixels) {
        this.dragged = true;
        this.graph.style.height = `${Math.max(this.graph.clientHeight + pixels, ROW_HEIGHT)}px`;
    }

    /** @param {Scene} scene */
    render(scene) {
        if (this.dragged) return;
        this.fitMemo([scene.state.view, scene.state.shorten, innerHeight], () => {
            const stacked = !this.handle.offsetParent;
            const room = stacked ? innerHeight : innerHeight - this.graph.offsetTop - FOOTER_HEIGHT;
            const share = scene.profile.source.size ? MOST_SHARE_ABOVE_SOURCE : MOST_SHARE;
            const most = Math.max(Math.floor((room * share) / ROW_HEIGHT), 4);
            // A zoom that came with the URL may be left, so the whole graph is what must fit.
            const whole = { ...scene, zoomed: scene.zoomed && scene.roots[0] };
            const needed = layOut(whole, this.graph.clientWidth, most).rows.length + 1;
            this.graph.style.height = `${Math.min(Math.max(needed, LEAST_ROWS), most) * ROW_HEIGHT}px`;
        });
    }
}
