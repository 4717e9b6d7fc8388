/* With ASSEMBLY_LEAF, the leaf is leaf.S's. With INDIRECT, it is called through a pointer. */
long leaf(long rounds), middle(long rounds);

#ifndef ASSEMBLY_LEAF
__attribute__((noipa)) long leaf(long rounds)
{
    for (volatile long i = 0; i < rounds; i++)
        continue;
    return rounds;
}
#endif

__attribute__((noipa)) static long earliest(long rounds)
{
    return rounds;
}

/* Leaves a return address below middle's frame, where the leaf's locals will be. */
__attribute__((noipa)) static long earlier(long rounds)
{
    return earliest(rounds) + 1;
}

long middle(long rounds)
{
#ifdef INDIRECT
    long (*volatile pointer)(long) = leaf;
    return pointer(earlier(rounds)) + 1;
#else
    return leaf(earlier(rounds)) + 1;
#endif
}
