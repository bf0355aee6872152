#include "store/workers.h"

#include "cpu/host_limits.h"
#include "fail.h"
#include "integers.h"

#include <omp.h>
#include <pthread.h>
#include <stdalign.h>
#include <string.h>

enum { MOST_WORKERS = 16, STACK_BYTES = 1 << 20, SCRATCH_BYTES = 128 << 20 };

struct queued_task {
    struct queued_task *next;
    struct task task;
    size_t started, finished;
    alignas(max_align_t) char context[];
};

struct workers {
    pthread_mutex_t mutex;
    pthread_cond_t has_work, has_finished;
    struct queued_task *first, *last;
    uint64_t given; /* a ticket is a task's number among these, from 1 */
    _Atomic uint64_t done;
    bool is_closing;
    int count;
    pthread_t threads[];
};

int workers_suited(size_t bytes)
{
    uint64_t most = clamped(SCRATCH_BYTES / bytes, 1, MOST_WORKERS);
    return (int)clamped((uint64_t)host_limits_cores(), 1, most);
}

static struct queued_task *startable_task(const struct workers *workers)
{
    struct queued_task *queued = workers->first;
    while (queued && queued->started == queued->task.n_items && !queued->task.is_alone)
        queued = queued->next;
    bool may_start = queued && queued->started < queued->task.n_items &&
                     (!queued->task.is_alone || queued == workers->first);
    return may_start ? queued : NULL;
}

static void retire_finished_tasks(struct workers *workers)
{
    while (workers->first && workers->first->finished == workers->first->task.n_items) {
        struct queued_task *done = workers->first;
        workers->first = done->next;
        free(done);
        workers->done++;
        pthread_cond_broadcast(&workers->has_finished);
    }
}

/* A worker that finds more to do wakes the next, so a small task does not rouse them all. */
static void *work(void *argument)
{
    struct workers *workers = argument;
    pthread_mutex_lock(&workers->mutex);
    while (!workers->is_closing) {
        struct queued_task *queued = startable_task(workers);
        if (!queued) {
            pthread_cond_wait(&workers->has_work, &workers->mutex);
            continue;
        }
        size_t item = queued->started++;
        if (startable_task(workers))
            pthread_cond_signal(&workers->has_work);
        pthread_mutex_unlock(&workers->mutex);
        queued->task.run(queued->context, item);
        pthread_mutex_lock(&workers->mutex);
        queued->finished++;
        retire_finished_tasks(workers);
    }
    pthread_mutex_unlock(&workers->mutex);
    return NULL;
}

/* OMP_PROC_BIND binds the main thread to one core, and its new threads would inherit that. */
static void allow_every_place(pthread_attr_t *attributes)
{
    cpu_set_t cores;
    CPU_ZERO(&cores);
    for (int place = 0; place < omp_get_num_places(); place++) {
        int count = omp_get_place_num_procs(place);
        SCOPED int *numbers = allocate((size_t)count, sizeof *numbers);
        omp_get_place_proc_ids(place, numbers);
        for (int i = 0; i < count; i++)
            CPU_SET((size_t)numbers[i], &cores);
    }
    if (CPU_COUNT(&cores) > 0)
        pthread_attr_setaffinity_np(attributes, sizeof cores, &cores);
}

struct workers *workers_create(int count)
{
    struct workers *workers = allocate(1, sizeof *workers + (size_t)count * sizeof(pthread_t));
    pthread_mutex_init(&workers->mutex, NULL);
    pthread_cond_init(&workers->has_work, NULL);
    pthread_cond_init(&workers->has_finished, NULL);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    allow_every_place(&attributes);
    for (workers->count = 0; workers->count < count; workers->count++) {
        int error = pthread_create(&workers->threads[workers->count], &attributes, work, workers);
        if (error)
            fail("cannot start a thread for writing: %s", strerror(error));
    }
    pthread_attr_destroy(&attributes);
    return workers;
}

void workers_free(struct workers *workers)
{
    workers_wait(workers, ALL_TASKS);
    pthread_mutex_lock(&workers->mutex);
    workers->is_closing = true;
    pthread_cond_broadcast(&workers->has_work);
    pthread_mutex_unlock(&workers->mutex);
    for (int i = 0; i < workers->count; i++)
        pthread_join(workers->threads[i], NULL);
    free(workers);
}

uint64_t workers_give(struct workers *workers, struct task task)
{
    if (task.n_items == 0)
        return workers->given;
    struct queued_task *queued = allocate(1, sizeof *queued + task.context_size);
    queued->task = task;
    memcpy(queued->context, task.context, task.context_size);
    pthread_mutex_lock(&workers->mutex);
    if (workers->first)
        workers->last->next = queued;
    else
        workers->first = queued;
    workers->last = queued;
    pthread_cond_signal(&workers->has_work);
    pthread_mutex_unlock(&workers->mutex);
    return ++workers->given;
}

bool workers_are_done(struct workers *workers, uint64_t ticket)
{
    return workers->done >= ticket;
}

void workers_wait(struct workers *workers, uint64_t ticket)
{
    pthread_mutex_lock(&workers->mutex);
    while (workers->done < least(ticket, workers->given))
        pthread_cond_wait(&workers->has_finished, &workers->mutex);
    pthread_mutex_unlock(&workers->mutex);
}
