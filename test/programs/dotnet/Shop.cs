// Usage: Shop MODE SECONDS. It prints its pid, and with 0 seconds runs until it is killed.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text.Json;
using System.Threading;

namespace Store;

static class Shop
{
    static readonly object Till = new();
    static TimeSpan length;
    static long sink;

    static bool IsOpen() =>
        length == TimeSpan.Zero || Process.GetCurrentProcess().TotalProcessorTime < length;

    // It is called once, so its code is replaced in mid-loop.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void CountStock()
    {
        for (long i = 1; i % 5_000_000 != 0 || IsOpen(); i++)
            sink = sink * 31 + i % 1_000_003;
    }

    // Once it is optimized, it has no frame.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Tax(long price) => price % (sink | 1) / (price | 3) + price;

    // This has a frame, but no frame pointer.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long Price(long item) => Tax(item) + item;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Bill()
    {
        for (long i = 0; i < 500; i++)
            sink += Price(i * 1_000_000_007);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Sell()
    {
        for (int i = 1; i % 1000 != 0 || IsOpen(); i++)
            Bill();
    }

    // Most of this time is in the framework, whose code is precompiled at first.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Report()
    {
        while (IsOpen())
        {
            var prices = Enumerable.Range(0, 2000).ToDictionary(i => $"item {i}", i => i * 1.5);
            var copy = JsonSerializer.Deserialize<Dictionary<string, double>>(JsonSerializer.Serialize(prices));
            sink += copy.OrderBy(pair => pair.Key, StringComparer.Ordinal).Count(pair => pair.Value > 9);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Queue()
    {
        lock (Till)
            sink++;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Rest()
    {
        lock (Till)
        {
            new Thread(Queue).Start();
            Thread.Sleep(length == TimeSpan.Zero ? Timeout.InfiniteTimeSpan : length);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Refuse(int item) => throw new InvalidOperationException($"no item {item}");

    // Its handlers run as functions of their own, which the runtime calls.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Refund()
    {
        for (int i = 1; i % 200 != 0 || IsOpen(); i++)
        {
            try { Refuse(i); }
            catch (InvalidOperationException) { Bill(); }
            finally { Bill(); }
        }
    }

    // The collections of another thread keep stopping this one, and changing its return address.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Sweep()
    {
        new Thread(() =>
        {
            for (;; Thread.Sleep(1))
                GC.Collect(0);
        }) { IsBackground = true }.Start();
        Sell();
    }

    // The type's name comes from outside, so only the mappings show that there are plugins.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void LoadPlugin(bool unloads)
    {
        var type = Type.GetType(Environment.GetEnvironmentVariable("SHOP_LOADER"));
        var context = Activator.CreateInstance(type, "plugin", true);
        var plugin = (Assembly)type.GetMethod("LoadFromAssemblyPath")
            .Invoke(context, [typeof(Shop).Assembly.Location]);
        plugin.GetType("Store.Shop").GetMethod(nameof(Open)).Invoke(null, null);
        if (unloads)
            type.GetMethod("Unload").Invoke(context, null);
    }

    // They fill several of the runtime's blocks, which it unmaps once they are collected.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void MakeDynamicMethods()
    {
        var methods = new List<Action>();
        for (int i = 0; i < 3000; i++)
        {
            var method = new DynamicMethod("Nothing", null, null);
            method.GetILGenerator().Emit(OpCodes.Ret);
            methods.Add(method.CreateDelegate<Action>());
        }
    }

    static void Prepare(string past)
    {
        if (past == "dynamic")
            MakeDynamicMethods();
        else
            LoadPlugin(past == "unloaded");
        for (int i = 0; i < 10 && past != "loaded"; i++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
    }

    public static void Open() => sink++;

    [DllImport("libc")]
    static extern nint mmap(nint address, nint size, int protection, int flags, int fd, nint offset);

    // As a script engine does, this runs code of which the runtime knows nothing.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void RunScript()
    {
        const int ReadWriteExecute = 7, PrivateAnonymous = 0x22;
        // push %rbp; mov %rsp, %rbp; mov $0x1000000, %ecx; 1: dec %ecx; jnz 1b; pop %rbp; ret
        byte[] loop = Convert.FromHexString("554889e5b900000001ffc975fc5dc3");
        nint code = mmap(0, loop.Length, ReadWriteExecute, PrivateAnonymous, -1, 0);
        Marshal.Copy(loop, 0, code, loop.Length);
        var script = Marshal.GetDelegateForFunctionPointer<Action>(code);
        while (IsOpen())
            script();
    }

    // The runtime's thread that polls the socket waits under a precompiled stub.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void AwaitCustomer()
    {
        Thread.Sleep(length / 4);
        var door = new TcpListener(IPAddress.Loopback, 0);
        door.Start();
        door.AcceptSocketAsync().Wait(length);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void AskSupplier(Socket line) => line.Receive(new byte[1]);

    // A socket that has served an async call only pretends to block.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Order(bool wasAsync)
    {
        var door = new TcpListener(IPAddress.Loopback, 0);
        door.Start();
        var line = new Socket(SocketType.Stream, ProtocolType.Tcp);
        line.Connect(door.LocalEndpoint);
        if (wasAsync)
            line.SendAsync(new byte[1]).Wait();
        new Thread(() => AskSupplier(line)) { IsBackground = true }.Start();
        Rest();
        GC.KeepAlive(door);
    }

    static void Work(string mode)
    {
        if (mode == "count")
            CountStock();
        else if (mode == "sell")
            Sell();
        else if (mode == "report")
            Report();
        else if (mode == "refund")
            Refund();
        else if (mode == "sweep")
            Sweep();
        else if (mode == "script")
            RunScript();
        else if (mode == "await")
            AwaitCustomer();
        else if (mode is "order" or "reorder")
            Order(mode == "reorder");
        else
            Rest();
    }

    static void Main(string[] arguments)
    {
        length = TimeSpan.FromMilliseconds(double.Parse(arguments[1]) * 1000);
        if (Environment.GetEnvironmentVariable("SHOP_PAST") is string past)
            Prepare(past);
        Console.WriteLine(Environment.ProcessId);
        Work(arguments[0]);
    }
}
