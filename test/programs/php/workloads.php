<?php
// php workloads.php NAME SECONDS
namespace Shop;

function cpu_time(): float
{
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_stime.tv_sec']
        + ($usage['ru_utime.tv_usec'] + $usage['ru_stime.tv_usec']) / 1e6;
}

function step(int $sum, int $i): int
{
    return ($sum * 31 + $i) % 1000003;
}

function spin(float $seconds): int
{
    for ($sum = 0, $end = cpu_time() + $seconds; cpu_time() < $end;) {
        for ($i = 0; $i < 5000; $i++) {
            $sum = step($sum, $i);
        }
    }
    return $sum;
}

class Cart
{
    public function total(float $seconds)
    {
        array_map(function ($seconds) { return spin($seconds); }, [$seconds]);
    }

    public static function __callStatic(string $name, array $arguments)
    {
        spin($arguments[0]);
    }
}

function inner(float $seconds)
{
    for ($end = cpu_time() + $seconds; cpu_time() < $end;) {
        yield spin(0.0001);
    }
}

function middle(float $seconds) { yield from inner($seconds); }
function outer(float $seconds) { yield from middle($seconds); }

function in_method(float $seconds) { (new Cart())->total($seconds); }
function in_magic(float $seconds) { Cart::missing($seconds); }
function in_generator(float $seconds) { foreach (outer($seconds) as $_); }

function fiber_body(float $seconds)
{
    for ($end = cpu_time() + $seconds; cpu_time() < $end;) {
        \Fiber::suspend(spin(0.0001));
    }
}

function in_fiber(float $seconds)
{
    $fiber = new \Fiber(fiber_body(...));
    for ($fiber->start($seconds); !$fiber->isTerminated();) {
        $fiber->resume();
    }
}

function in_built_in(float $seconds)
{
    $text = str_repeat('wick ', 10000);
    for ($end = cpu_time() + $seconds; cpu_time() < $end;) {
        md5($text);
    }
}

// From PHP 8.4, preg_match runs without a frame. Its pattern is compiled to machine code.
function in_pattern(float $seconds)
{
    $text = str_repeat('wick ', 10000);
    for ($found = 0, $end = cpu_time() + $seconds; cpu_time() < $end;) {
        $found += \preg_match('/(\w+) \1\d/', $text);
    }
    return $found;
}

function shares(float $seconds)
{
    $parts = ['in_method', 'in_magic', 'in_generator', 'in_fiber', 'in_built_in', 'in_pattern'];
    foreach ($parts as $i => $name) {
        $start = cpu_time();
        ("Shop\\$name")($seconds * ($i + 3) / 33);
        $spent["Shop\\$name"] = cpu_time() - $start;
    }
    $jit = function_exists('opcache_get_status') ? opcache_get_status(false)['jit'] ?? [] : [];
    echo json_encode(['spent' => $spent, 'has_jit' => $jit['on'] ?? false]);
}

function lines(float $seconds)
{
    for ($x = 1, $end = cpu_time() + $seconds; cpu_time() < $end;) {
        for ($i = 0; $i < 5000; $i++) { $x = ($x * 31 + $i) % 1000003; } // hot
    }
}

function names(float $seconds)
{
    $first = fn() => spin($seconds);
    $second = fn() => spin($seconds);
    $first();
    $second();
    (new class { function größe(float $seconds) { spin($seconds); } })->größe($seconds);
    eval('function made($seconds) { Shop\spin($seconds); }');
    made($seconds);
}

function garbage(float $seconds)
{
    for ($end = cpu_time() + $seconds; cpu_time() < $end;) {
        for ($i = 0; $i < 20000; $i++) {
            $node = new \stdClass();
            $node->next = [$node];
        }
    }
}

function compiling(float $seconds)
{
    $code = 'return;' . str_repeat('$a = $b + [1, $c];', 2000);
    for ($end = cpu_time() + $seconds; cpu_time() < $end;) {
        eval($code);
    }
}

function fill(int $count)
{
    for ($rows = []; $count > 0; $count--) {
        $rows[] = (object)['cells' => [$count, [$count]]];
    }
}

function returns(float $seconds)
{
    for ($end = cpu_time() + $seconds; cpu_time() < $end;) {
        fill(10000);
    }
}

function nest(int $depth, float $seconds) { $depth ? nest($depth - 1, $seconds) : spin($seconds); }
function deep(float $seconds) { nest(5000, $seconds); }

function corners(float $seconds)
{
    register_shutdown_function(spin(...), $seconds);
    array_map(fn($part) => $part($seconds), [names(...), garbage(...), compiling(...), deep(...)]);
}

// Changes the chain of frames in every way that it can, as often as it can.
function churn(float $seconds)
{
    $leaf = function () { yield 1; throw new \Exception(); };
    $branch = function () use ($leaf) { yield from $leaf(); };
    for ($end = cpu_time() + $seconds; cpu_time() < $end;) {
        for ($i = 0; $i < 100; $i++) {
            $fiber = new \Fiber(function () use ($branch) {
                try {
                    foreach ($branch() as $value) {
                        $made = eval("return fn() => $value;");
                        \Fiber::suspend($made());
                    }
                } catch (\Exception) {
                    new class { function __destruct() { Cart::missing(0); } };
                }
            });
            $fiber->start();
            $i % 2 && $fiber->resume();
        }
    }
    echo "ok\n";
}

function naps(float $seconds)
{
    usleep((int)($seconds * 1e6));
}

function waits()
{
    echo "ready\n";
    fgets(STDIN);
    echo "ok\n";
}

function serve()
{
    stream_set_blocking(STDIN, false);
    for (print "ready\n"; !fgets(STDIN) && !feof(STDIN);) {
        spin(0.01);
    }
    echo "ok\n";
}

("Shop\\$argv[1]")((float)$argv[2]);
