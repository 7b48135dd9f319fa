/* Reads of arrays that are far larger than the chip. */

/* A walk along a linked list. */
int walk(const int next[1 << 20], const short weight[1 << 20], int first)
{
    int total = 0;
    for (int at = first; at >= 0; at = next[at])
        total += weight[at];
    return total;
}

/* The first loop's count bounds the second. */
int join(const unsigned keys[500], const unsigned short table[1 << 20], unsigned short found[500])
{
    unsigned odd[500];
    int count = 0;
    for (int i = 0; i < 500; i++)
        if (keys[i] % 2)
            odd[count++] = keys[i];
    for (int i = 0; i < count; i++)
        found[i] = table[odd[i]];
    return count;
}
