/* Shows how a long compilation is going. One pass can take many seconds, so a thread of its own keeps the time. */
#include "cli/cli.h"

#include <stdio.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 2, LONGEST_PAUSE_SECONDS = 30 };

/* A terminal has one line that is rewritten every second. A log gets a new line, ever less often. */
static void *tick(void *context)
{
    struct ticker *ticker = context;
    bool is_terminal = isatty(STDERR_FILENO);
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    pthread_mutex_lock(&ticker->lock);
    for (int seconds = 0, pause = PATIENCE_SECONDS; ticker->is_running;) {
        due.tv_sec += pause;
        seconds += pause;
        while (ticker->is_running &&
               pthread_cond_clockwait(&ticker->has_stopped, &ticker->lock, CLOCK_MONOTONIC, &due) == 0)
            continue;
        if (ticker->is_running)
            fprintf(stderr, is_terminal ? "\r\033[Kcompiling for %d s; %s..." : "compiling for %d s; %s...\n", seconds,
                    ticker->activity);
        ticker->is_on_screen |= ticker->is_running && is_terminal;
        pause = is_terminal ? 1 : MIN(PATIENCE_SECONDS + seconds / 2, LONGEST_PAUSE_SECONDS);
    }
    pthread_mutex_unlock(&ticker->lock);
    return NULL;
}

void ticker_set(struct ticker *ticker, const char *activity)
{
    if (!ticker->is_running) {
        *ticker = (struct ticker){
            .lock = PTHREAD_MUTEX_INITIALIZER, .has_stopped = PTHREAD_COND_INITIALIZER, .is_running = true};
        if (pthread_create(&ticker->thread, NULL, tick, ticker) != 0)
            ticker->is_running = false;
    }
    pthread_mutex_lock(&ticker->lock);
    snprintf(ticker->activity, sizeof ticker->activity, "%s", activity);
    pthread_mutex_unlock(&ticker->lock);
}

void ticker_clear_line(struct ticker *ticker)
{
    if (!ticker->is_running)
        return;
    pthread_mutex_lock(&ticker->lock);
    if (ticker->is_on_screen)
        fputs("\r\033[K", stderr);
    ticker->is_on_screen = false;
    pthread_mutex_unlock(&ticker->lock);
}

void ticker_stop(struct ticker *ticker)
{
    if (!ticker->is_running)
        return;
    ticker_clear_line(ticker);
    pthread_mutex_lock(&ticker->lock);
    ticker->is_running = false;
    pthread_cond_signal(&ticker->has_stopped);
    pthread_mutex_unlock(&ticker->lock);
    pthread_join(ticker->thread, NULL);
}
