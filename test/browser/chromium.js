import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

/** Starts the browser that $CHROMIUM names, or else the first on PATH. */
export function launchChromium() {
    const folders = (process.env.PATH ?? '').split(delimiter);
    const paths = ['chromium', 'chromium-browser', 'google-chrome'].flatMap((name) =>
        folders.map((folder) => join(folder, name)),
    );
    const executablePath = process.env.CHROMIUM ?? paths.find(existsSync);
    if (!executablePath) throw new Error('no Chromium on PATH: run `make deps`, or set CHROMIUM');
    return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}
