// The graph's canvas: scrolling, the pointer and the arrow keys.

/** @import { Box } from '../layout/box.js' */
/** @import { Cell, Layout } from '../layout/rows.js' */
/** @import { Store } from '../model/state.js' */
/** @import { Scene } from '../scene.js' */
import { describeCell, hideTooltip, showTooltip } from '../draw/describe.js';
import { byId, freshPen, singleClick } from '../draw/dom.js';
import { plural } from '../draw/format.js';
import { paintAxis, paintRows, ROW_HEIGHT } from '../draw/paint.js';
import { spellZoom } from '../layout/box.js';
import { layOut } from '../layout/rows.js';
import { memo } from '../memo.js';

/** @typedef {{row: number, cell: Cell}} Spot */

const MOST_MAGNIFICATION = 25;

export class Graph {
    area = byId('graph');
    canvas = /** @type {HTMLCanvasElement} */ (byId('frames'));
    /** The outline of the frame under the pointer or the keys, which moves without a repaint. */
    outline = byId('outline');
    /** @type {Layout} */
    layout = { rows: [], place: () => 0 };
    /** @type {Spot | null} */
    cursor = null;
    /** @type {Box | null} */
    scrolledTo = null;
    layoutMemo = memo();
    paintMemo = memo();

    /**
     * @param {Store} store
     * @param {Scene} scene
     */
    constructor(store, scene) {
        this.store = store;
        this.scene = scene;
        this.area.addEventListener('scroll', () => this.paint());
        this.area.addEventListener('blur', hideTooltip);
        this.canvas.addEventListener('mouseleave', () => this.point(null));
        this.canvas.addEventListener('mousemove', (event) => {
            const spot = this.spotAt(event);
            this.point(spot);
            if (spot)
                showTooltip(describeCell(this.scene, spot.cell), event.clientX, event.clientY);
        });
        this.canvas.addEventListener(
            'click',
            singleClick((event) => this.activate(this.spotAt(event)?.cell)),
        );
    }

    /** @param {Scene} scene */
    render(scene) {
        this.scene = scene;
        const { roots, zoomed, state } = scene;
        const room = Math.floor(this.area.clientHeight / ROW_HEIGHT);
        // A layout can bring or remove a scrollbar, and so change the width. That calls for another.
        const width = this.canvas.clientWidth;
        this.layoutMemo([roots, zoomed, state.shorten, width, room], () => {
            const before = this.cursor?.cell.box;
            this.layout = layOut(scene, width, room);
            byId('graph-extent').style.height = `${this.layout.rows.length * ROW_HEIGHT}px`;
            byId('no-samples').hidden = this.layout.rows.length > 0;
            this.point(null);
            this.cursor = this.spotOf(before);
        });
        if (zoomed !== this.scrolledTo) {
            this.scrolledTo = zoomed;
            const row = this.spotOf(zoomed)?.row ?? 0;
            this.area.scrollTop = row < room / 2 ? 0 : (row - 3) * ROW_HEIGHT;
        }
        this.paint();
    }

    paint() {
        const { scene, layout, canvas } = this;
        const { scrollTop, clientHeight: height } = this.area;
        this.paintMemo(
            [layout, scene.matches, scene.palette, scrollTop, height, devicePixelRatio],
            () => {
                canvas.style.height = `${height}px`;
                const pen = freshPen(canvas, canvas.clientWidth, height);
                paintRows(pen, scene, layout, scrollTop, height);
                const below = Math.floor(layout.rows.length - (scrollTop + height) / ROW_HEIGHT);
                Object.assign(byId('more-rows'), {
                    textContent: `↓ ${plural(below, 'more row')}`,
                    hidden: below < 1,
                });
                if (scene.zoomed || !layout.rows.length) return;
                const range = {
                    from: scene.state.from,
                    to: scene.state.to || scene.profile.duration,
                };
                paintAxis(pen, scene.palette, range, [0, canvas.clientWidth, ROW_HEIGHT]);
            },
        );
    }

    /**
     * @param {MouseEvent} event
     * @returns {Spot | null}
     */
    spotAt({ offsetX: x, offsetY: y }) {
        const row = Math.floor((y + this.area.scrollTop) / ROW_HEIGHT);
        const cell = this.layout.rows[row]?.find(
            ({ left, right }) => left <= x + 0.5 && x + 0.5 < right,
        );
        return cell ? { row, cell } : null;
    }

    /**
     * @param {Box | null | undefined} box
     * @returns {Spot | null}
     */
    spotOf(box) {
        for (let row = 0; box && row < this.layout.rows.length; row++) {
            const cell = this.layout.rows[row].find((each) => each.box === box);
            if (cell) return { row, cell };
        }
        return null;
    }

    /** @param {Spot | null} spot */
    point(spot) {
        this.outline.hidden = !spot;
        this.canvas.style.cursor = spot ? 'pointer' : '';
        if (!spot) return hideTooltip();
        this.cursor = spot;
        const { left, right } = spot.cell;
        this.outline.style.transform = `translate(${left}px, ${spot.row * ROW_HEIGHT}px)`;
        this.outline.style.width = `${Math.max(right - left - 1, 2)}px`;
    }

    /** @param {Box} box */
    keyOf(box) {
        return this.scene.profile.symbols.list[this.scene.tree.symbol[box.node]].key;
    }

    /**
     * Widens a sliver of time about its middle, so that its neighbours can be seen.
     * @param {number} from
     * @param {number} to
     */
    readableRange(from, to) {
        const { profile, state } = this.scene;
        const margin =
            Math.max(
                ((state.to || profile.duration) - state.from) / MOST_MAGNIFICATION - (to - from),
                0,
            ) / 2;
        return { from: from - margin, to: to + margin };
    }

    /** @param {Box} box */
    zoomTo(box) {
        const { profile, tree, zoomed } = this.scene;
        const selected = this.keyOf(box);
        if (!zoomed)
            return this.store.update({ selected, ...this.readableRange(box.from, box.to) });
        const nodes = box.path.slice(1).map(({ node }) => node);
        this.store.update({ selected, zoom: spellZoom(profile, tree, nodes) });
    }

    /** @param {Cell | undefined} cell */
    activate(cell) {
        if (!cell) return;
        if (cell.type === 'run') this.store.update({ shorten: false });
        else if (cell.type !== 'crumbs') this.zoomTo(cell.box);
        else if (this.scene.zoomed) this.zoomTo(cell.box.parent ?? cell.box);
        else
            this.store.update(
                this.readableRange(cell.box.from, cell.boxes[cell.boxes.length - 1].to),
            );
    }

    zoomOut() {
        const { zoomed } = this.scene;
        if (!zoomed) this.store.update({ from: 0, to: 0 });
        else if (zoomed.parent) this.zoomTo(zoomed.parent);
    }

    /**
     * @param {number} across -1, 0 or 1
     * @param {number} down -1, 0 or 1
     * @returns {Spot | null}
     */
    neighbour(across, down) {
        const { rows } = this.layout;
        if (!this.cursor) {
            const first = rows.findIndex((cells) => cells.length);
            return this.spotOf(this.scene.zoomed ?? rows[first]?.[0].box);
        }
        const { cell } = this.cursor;
        let row = this.cursor.row + down;
        const betweenTracks = rows[row]?.length === 0;
        if (betweenTracks) row += down;
        const next = across
            ? rows[row][rows[row].indexOf(cell) + across]
            : rows[row]?.find(
                  ({ left, right }) =>
                      betweenTracks || (right > cell.left + 1e-6 && left < cell.right - 1e-6),
              );
        return next ? { row, cell: next } : this.cursor;
    }

    /**
     * @param {number} across
     * @param {number} down
     */
    move(across, down) {
        const spot = this.neighbour(across, down);
        if (!spot) return;
        const { row, cell } = spot;
        if (cell.type === 'frame' || cell.type === 'ancestor') {
            this.store.update({ selected: this.keyOf(cell.box) }, true);
        }
        this.area.focus({ preventScroll: true });
        this.point(spot);
        this.outline.scrollIntoView({ block: 'nearest' });
        const { left, top } = this.canvas.getBoundingClientRect();
        const y = top + (row + 0.5) * ROW_HEIGHT - this.area.scrollTop;
        showTooltip(describeCell(this.scene, cell), left + cell.left, y);
        byId('spoken').textContent = byId('tooltip').innerText;
    }
}
