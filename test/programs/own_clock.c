/* As a library, it has a function that is named like the C library's. As a program, it calls that.
 */
double clock(long cycles, long first, long second);

#ifdef LIBRARY
double clock(long cycles, long first, long second)
{
    for (volatile long i = 0; i < cycles; i++) {
    }
    return (double)(first + second);
}
#else
int main(void)
{
    for (long i = 0; i < 3000; i++)
        if (clock(100000, i, 7) != (double)(i + 7))
            return 1;
    return 0;
}
#endif
