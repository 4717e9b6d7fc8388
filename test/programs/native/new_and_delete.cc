// Allocates 100 MB in each of three ways, and keeps the last.
#include <cstdlib>
#include <new>
#include <vector>

struct alignas(256) Aligned {
    char bytes[1024];
};

template <typename T> static T *kept(T *block)
{
    asm volatile("" : "+r"(block) : : "memory");
    return block;
}

extern "C" {
[[gnu::noinline]] void churn_arrays()
{
    for (int i = 0; i < 100000; i++)
        delete[] kept(new (std::nothrow) char[1000]);
}

[[gnu::noinline]] void churn_aligned()
{
    for (int i = 0; i < 97656; i++)
        delete kept(new Aligned);
}

[[gnu::noinline]] void leak()
{
    for (int i = 0; i < 100000; i++)
        kept(new char[1000]);
}
}

int main()
{
    churn_arrays();
    churn_aligned();
    leak();
}
