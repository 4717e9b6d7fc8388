// g++ -O2 -g: hash_mix, score and the STL are inlined into run()
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>
static inline uint64_t hash_mix(uint64_t x)
{
    for (int i = 0; i < 200; i++) {
        x ^= x >> 31;
        x *= 0x9e3779b97f4a7c15ULL;
    }
    return x;
}
template <class T> static inline T score(T x)
{
    return hash_mix(x) % 1000003;
}
__attribute__((noinline)) uint64_t run(int n, int seed)
{
    std::vector<uint64_t> v;
    for (int i = 0; i < n; i++)
        v.push_back(score<uint64_t>(i + seed));
    std::sort(v.begin(), v.end(), [](auto a, auto b) { return a > b; });
    std::unordered_map<uint64_t, int> u;
    for (auto x : v)
        u[x]++;
    std::map<std::string, int> m;
    for (int i = 0; i < n / 4; i++)
        m[std::to_string(v[i])]++;
    return u.size() + m.size();
}
int main()
{
    uint64_t s = 0;
    for (int i = 0; i < 8; i++)
        s += run(200000, i);
    printf("%lu\n", s);
}
