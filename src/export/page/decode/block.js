// Reads one of the page's compressed blocks. src/profile/html_layout.h describes the bytes.

export class Block {
    /** @param {Uint8Array} bytes */
    constructor(bytes) {
        this.bytes = bytes;
        this.offset = 0;
    }

    /** @param {string} id */
    static async open(id) {
        const binary = atob(document.getElementById(id)?.textContent ?? '');
        const packed = new Uint8Array(binary.length);
        for (let i = 0; i < binary.length; i++) packed[i] = binary.charCodeAt(i);
        const stream = new Response(packed).body?.pipeThrough(new DecompressionStream('deflate'));
        return new Block(new Uint8Array(await new Response(stream).arrayBuffer()));
    }

    /** Exact up to 2^53, and the nearest double beyond. */
    number() {
        let byte = this.bytes[this.offset++];
        const negative = byte & 1;
        let magnitude = (byte & 0x7f) >> 1;
        for (let scale = 64; byte >= 0x80; scale *= 128) {
            byte = this.bytes[this.offset++];
            magnitude += (byte & 0x7f) * scale;
        }
        return negative ? -magnitude - 1 : magnitude;
    }

    /** Bytes that are not UTF-8 become U+FFFD. */
    strings() {
        const count = this.number();
        const start = this.offset;
        for (let i = 0; i < count; i++) this.offset = this.bytes.indexOf(0, this.offset) + 1;
        return new TextDecoder().decode(this.bytes.subarray(start, this.offset - 1)).split('\0');
    }

    /**
     * Reads a table as one array per column. A column's form is that of the C field, "id" for 32
     * bits and "wide" for 64, with "delta" if it is stored as differences.
     * @template {Record<string, 'id' | 'id delta' | 'wide' | 'wide delta'>} Forms
     * @param {Forms} forms
     * @returns {{[Name in keyof Forms]: Forms[Name] extends `id${string}` ? Int32Array : Float64Array}}
     */
    table(forms) {
        const count = this.number();
        const columns = Object.entries(forms).map(([name, form]) => {
            const column = form.startsWith('id') ? new Int32Array(count) : new Float64Array(count);
            return [name, this.fill(column, form.endsWith('delta'))];
        });
        return Object.fromEntries(columns);
    }

    /**
     * @param {Int32Array | Float64Array} column
     * @param {boolean} delta
     */
    fill(column, delta) {
        for (let i = 0, previous = 0; i < column.length; i++) {
            const number = previous + this.number();
            column[i] = number;
            if (delta) previous = number;
        }
        return column;
    }
}
