/* Arrays that are far larger than the chip, at indices from data. */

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

void tally(const unsigned keys[600], unsigned counts[1 << 20])
{
    for (int i = 0; i < 600; i++)
        counts[keys[i]]++;
}

/* Joins sets, and returns how many that leaves. */
int unite(const unsigned char a[60], const unsigned char b[60])
{
    int parent[64 * 20000], sets = 64;
    for (int i = 0; i < 64; i++)
        parent[i * 20000] = i * 20000;
    for (int i = 0; i < 60; i++) {
        int x = a[i] * 20000, y = b[i] * 20000;
        while (parent[x] != x)
            x = parent[x];
        while (parent[y] != y)
            y = parent[y];
        parent[x] = y;
        sets -= x != y;
    }
    return sets;
}

/* What it writes does not depend on what it reads. */
void exchange(const unsigned char keys[300], int last[1 << 20], int before[300])
{
    for (int i = 0; i < 300; i++) {
        before[i] = last[keys[i] * 4000];
        last[keys[i] * 4000] = i;
    }
}
