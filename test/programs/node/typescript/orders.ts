// Each function spends a like time on its marked line. The types move the lines when they go.
interface Item {
    price: number;
}
type Step<T> = (rounds: T) => number;

export class Table<T extends Item> {
    render(rounds: number, item?: T): number {
        let total = 0;
        for (let i = 0; i < rounds; i++) total = (total * 31 + i) % 1000003; // Table.render
        return total + 'é😀'.length;
    }
}

export function priceOrders(rounds: number): number {
    let total = 0;
    for (let i = 0; i < rounds; i++) total = (total * 31 + i) % 1000003; // priceOrders
    return total;
}

export const discount: Step<number> = (rounds) => {
    let total = 0;
    for (let i = 0; i < rounds; i++) total = (total * 31 + i) % 1000003; // discount
    return total;
};

for (const step of [new Table().render, priceOrders, discount]) {
    for (const start = process.cpuUsage(); process.cpuUsage(start).user < 70000; ) step(1e6);
}
