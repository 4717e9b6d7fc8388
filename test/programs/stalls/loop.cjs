// An event loop with planted stalls. With "healthy" it has none, and with "serve" it stalls for each
// line of its input. With "first" it stalls before its first poll, and "worker" starts a slow thread.
// With "cluster" a slow worker process starts, and stalls for a client; with "unused" it gets none,
// and with "listening" it stalls once it listens. With "job" a worker stalls for its first message.
// With "early" a timer blocks, and then listens. Before the first poll, "script" blocks in the main
// script, "require" in a module that a timer loads, and "killed" in a timer that never returns.
const cluster = require('cluster');
const fs = require('fs');
const net = require('net');
const { execSync } = require('child_process');
const { pbkdf2Sync } = require('crypto');
const { setTimeout: pause } = require('timers/promises');
const { Worker } = require('worker_threads');

function spin(ms) {
    const end = Date.now() + ms;
    while (Date.now() < end);
}
const plants = {
    plantedLoop() {
        const end = Date.now() + 300;
        while (Date.now() < end);
    },
    plantedBlock() {
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
    },
    plantedNative() {
        const end = Date.now() + 300;
        while (Date.now() < end) pbkdf2Sync('a', 'b', 50000, 32, 'sha256');
    },
    plantedNested() {
        execSync('sleep 0.3');
    },
    plantedHang() {
        console.log('hanging');
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60000);
    },
};

async function main(mode) {
    execSync('true');
    spin(250);
    process.on('exit', () => spin(250));
    for (let i = 0; i < 100; i++) await pause(1).then(() => spin(1));
    await pause(250);
    if (mode === 'healthy') return;
    for (const name of ['plantedLoop', 'plantedBlock', 'plantedNative', 'plantedNested']) {
        await pause(5);
        plants[name]();
    }
}

if (process.argv[2] === 'job') {
    if (cluster.isWorker) {
        process.on('message', () => {
            plants.plantedBlock();
            setTimeout(() => process.disconnect(), 300);
        });
    } else {
        cluster.fork().send('job');
    }
} else if (process.argv[2] === 'early') {
    setTimeout(() => {
        plants.plantedBlock();
        const server = net.createServer().listen(0, '127.0.0.1', () => server.close());
    }, 1);
    spin(5);
} else if (process.argv[2] === 'first-nested') {
    setTimeout(plants.plantedNested, 1);
    spin(5);
} else if (process.argv[2] === 'script') {
    net.createServer().listen(0).unref();
    plants.plantedBlock();
} else if (process.argv[2] === 'require') {
    delete require.cache[__filename];
    process.argv[2] = 'script';
    setTimeout(() => require(__filename), 1);
    spin(5);
} else if (process.argv[2] === 'killed') {
    execSync('true');
    setTimeout(() => {
        plants.plantedBlock();
        plants.plantedBlock();
        process.kill(process.pid, 'SIGKILL');
    }, 1);
    spin(5);
} else if (cluster.isWorker) {
    setImmediate(() => {
        spin(250);
        net.createServer((client) => {
            plants.plantedBlock();
            client.end(() => process.disconnect());
        }).listen(0, '127.0.0.1', async () => {
            if (process.argv[2] === 'cluster') return;
            if (process.argv[2] === 'listening') plants.plantedBlock();
            await pause(300);
            process.disconnect();
        });
    });
} else if (['cluster', 'unused', 'listening'].includes(process.argv[2])) {
    cluster.fork().on('listening', ({ port }) => {
        if (process.argv[2] === 'cluster') net.connect(port, '127.0.0.1').resume();
    });
} else if (process.argv[2] === 'serve') {
    process.stdin.on('data', (line) => {
        // A line names a plant, and may add a named pipe that is first read to its end.
        const [plant, gate] = String(line).trim().split(' ');
        if (gate) fs.readFileSync(gate);
        plants[plant]();
        setTimeout(() => console.log('done'), 5);
    });
    setTimeout(() => console.log('ready'), 5);
} else if (process.argv[2] === 'first') {
    setTimeout(plants.plantedBlock, 1);
    spin(250);
} else if (process.argv[2] === 'worker') {
    const server = net.createServer().listen(0, '127.0.0.1', () => {
        new Worker(__filename, { argv: ['load'] }).on('exit', () => server.close());
    });
} else if (process.argv[2] === 'load') {
    spin(250);
} else {
    main(process.argv[2]);
}
