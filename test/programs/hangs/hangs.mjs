// Usage: hangs.mjs KIND. Prints "ready", and hangs in that way.
import { execFileSync } from "node:child_process";
import { writeSync } from "node:fs";

const kinds = {
  spin() {
    for (;;);
  },
  atomics() {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  },
  child() {
    execFileSync("sleep", ["999"]);
  },
};

function handleRequest() {
  kinds[process.argv[2]]();
}

writeSync(1, "ready\n");
handleRequest();
