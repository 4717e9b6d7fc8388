// C++ functions whose names are awkward. Each is inlined into main, unless built with -fno-inline.
#include <cstdio>

static volatile int sink;

namespace
{
template <class T> struct Box {
    T value;
    bool operator<(const Box &other) const
    {
        return (sink = 1) + value < other.value;
    }
    template <class U> void operator<<(U)
    {
        sink = 2;
    }
    explicit operator bool() const
    {
        return sink = 3;
    }
    ~Box()
    {
        sink = 4;
    }
};
} // namespace

namespace outer
{
static void local_to_file(int)
{
    sink = 5;
}
template <class Callback> void call(Callback callback)
{
    sink = 6;
    callback(1);
}
} // namespace outer

int main()
{
    Box<int> box{sink};
    box << 'x';
    outer::local_to_file(box < box);
    outer::call([](int) { sink = 7; });
    return box ? puts("") : 0;
}
