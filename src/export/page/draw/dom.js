// All text reaches the document through append() or textContent, so it is never markup.

/** @param {string} id */
export function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 */
export function element(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
}

const DOUBLE_CLICK_MS = 400;

/** @type {MouseEvent | undefined} */
let lastClick;

/**
 * For a click that changes what is under the pointer, so that a double click acts once. Firefox
 * starts its own count anew on another element.
 * @param {(event: MouseEvent) => void} act
 */
export function singleClick(act) {
    return (/** @type {MouseEvent} */ event) => {
        const { clientX = NaN, clientY = NaN, timeStamp = 0 } = lastClick ?? {};
        const isNear = Math.hypot(event.clientX - clientX, event.clientY - clientY) < 4;
        lastClick = event;
        const isQuick = event.detail > 1 || event.timeStamp - timeStamp < DOUBLE_CLICK_MS;
        if (!(event.detail && isNear && isQuick)) act(event);
    };
}

/** @param {string} text */
export function muted(text) {
    return element('span', { className: 'muted' }, text);
}

/**
 * Clears a canvas and gives it this size in CSS pixels, at the screen's resolution.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function freshPen(canvas, width, height) {
    const columns = Math.round(width * devicePixelRatio);
    const rows = Math.round(height * devicePixelRatio);
    if (canvas.width !== columns || canvas.height !== rows) {
        canvas.width = columns;
        canvas.height = rows;
    }
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, width + 1, height + 1);
    pen.textBaseline = 'middle';
    return pen;
}

/**
 * @param {number} pixels
 * @param {string} style
 */
export function canvasFont(pixels, style = '') {
    return `${style} ${pixels}px ${getComputedStyle(document.body).fontFamily}`;
}
