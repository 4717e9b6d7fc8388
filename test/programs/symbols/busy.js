// Spends its time in JavaScript that V8 compiles.
function fibonacci(n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function shuffleWords(count) {
    const words = Array.from({ length: count }, (_, i) => `word${(i * 7919) % count}`);
    return JSON.parse(JSON.stringify(words.sort())).length;
}

function work() {
    return fibonacci(30) + shuffleWords(10000);
}

while (process.cpuUsage().user < 1e6) {
    work();
}
