import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium, firefox } from 'playwright-core';

/** The program that the variable names, or else the first of these on PATH. */
function findBrowser(variable, names) {
    const folders = (process.env.PATH ?? '').split(delimiter);
    const paths = names.flatMap((name) => folders.map((folder) => join(folder, name)));
    const path = process.env[variable] ?? paths.find(existsSync);
    if (!path) throw new Error(`no ${names[0]} on PATH: run \`make deps\`, or set ${variable}`);
    return path;
}

export function launchChromium() {
    const executablePath = findBrowser('CHROMIUM', [
        'chromium',
        'chromium-browser',
        'google-chrome',
    ]);
    return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

/** An ordinary build, driven through WebDriver BiDi. */
export function launchFirefox() {
    const executablePath = findBrowser('FIREFOX', ['firefox', 'firefox-esr']);
    return firefox.launch({ channel: 'moz-firefox', executablePath });
}
