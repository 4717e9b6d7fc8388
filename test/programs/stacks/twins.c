/* Two functions with the same code, for a linker to fold. */
__attribute__((noinline)) long sum_prices(long count)
{
    return count * (count + 7) / 3;
}

__attribute__((noinline)) long sum_weights(long count)
{
    return count * (count + 7) / 3;
}

int main(int argc, char **argv)
{
    return (int)(sum_prices(argc) - sum_weights(argc + 1));
}
