import js from '@eslint/js';
import globals from 'globals';

export default [
    { ignores: ['build/'] },
    js.configs.recommended,
    {
        rules: {
            eqeqeq: 'error',
            'no-shadow': 'error',
            'no-var': 'error',
            'prefer-const': 'error',
            // Names come from the profiled program, so nothing may parse them as markup.
            'no-restricted-properties': [
                'error',
                ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({
                    property,
                })),
            ],
        },
    },
    {
        files: ['src/**', 'test/browser/**', 'tools/**'],
        languageOptions: { globals: globals.browser },
    },
    { ignores: ['src/**'], languageOptions: { globals: globals.node } },
];
