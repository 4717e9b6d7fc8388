/**
 * Returns a function that computes again only when its inputs are not those of its last call.
 * @returns {<Value>(inputs: unknown[], compute: () => Value) => Value}
 */
export function memo() {
    /** @type {unknown[] | undefined} */
    let known;
    /** @type {any} */
    let value;
    return (inputs, compute) => {
        if (!known?.every((input, i) => input === inputs[i])) value = compute();
        known = inputs;
        return value;
    };
}
