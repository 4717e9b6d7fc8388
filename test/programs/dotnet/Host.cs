// It prints its pid, and unloads its very first plugins as soon as its runtime is asked for a map.
// It ends when its input does, or once it has done that.
using System;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using System.Threading;
using System.Threading.Tasks;

static class Host
{
    public static void Greet() { }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void RunPlugin()
    {
        string path = typeof(Host).Assembly.Location;
#if CONTEXT
        var context = new AssemblyLoadContext("plugin", isCollectible: true);
        context.LoadFromAssemblyPath(path).GetType("Host").GetMethod("Greet").Invoke(null, null);
        context.Unload();
#elif EMIT
        AssemblyBuilder.DefineDynamicAssembly(new("plugin"), AssemblyBuilderAccess.RunAndCollect);
#elif PATH
        Assembly.LoadFrom(path);
#elif BYTES
        Assembly.Load(File.ReadAllBytes(path));
#endif
    }

    static bool WritesMap() => new DirectoryInfo("/proc/self/fd").GetFiles()
        .Any(link => link.LinkTarget?.Contains("/perf-") == true);

    // The more code the runtime has, the longer it lists.
    static void PrepareMuchCode()
    {
        foreach (var type in typeof(object).Assembly.GetTypes().Where(type => !type.IsGenericType))
            foreach (var method in type.GetMethods(BindingFlags.Public | BindingFlags.Static))
                if (!method.ContainsGenericParameters && !method.IsAbstract && !type.FullName.Contains("Intrinsics"))
                    RuntimeHelpers.PrepareMethod(method.MethodHandle);
    }

    static void Main()
    {
        PrepareMuchCode();
        new Thread(() =>
        {
            for (;; GC.WaitForPendingFinalizers())
                GC.Collect();
        }) { IsBackground = true }.Start();
        var input = Task.Run(Console.In.ReadToEnd);
        WritesMap();
        Console.WriteLine(Environment.ProcessId);
        while (!WritesMap())
            if (input.IsCompleted)
                return;
        for (int i = 0; i < 200; i++)
            RunPlugin();
    }
}
