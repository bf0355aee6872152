#include "audit/subject.h"

static void add_stages(struct subject *subject, bool padded)
{
    bool odd = subject->layout.odd;
    uint32_t passes = passes_per_sweep(odd);
    for (uint32_t number = 0; number < passes + 2 && subject->n_stages < MAX_STAGES; number++) {
        struct stage *stage = &subject->stages[subject->n_stages++];
        stage->writes = number < passes;
        if (stage->writes) {
            stage->pass = pass_numbered(padded, odd, number);
            stage->parity = subject->odd ? number / 2 : number;
            stage->seam = subject->odd && number % 2 == 1;
            snprintf(stage->name, sizeof stage->name, "pass %u", number);
        } else {
            stage->parity = number - passes;
            stage->pass = pass_reading(padded, odd, stage->parity);
            snprintf(stage->name, sizeof stage->name, "reading parity %u", stage->parity);
        }
    }
}

struct subject subject_of(int side, char *verdict)
{
    uint32_t sites = (uint32_t)side;
    struct subject subject = {
        .layout = layout_of_cube(side),
        .side = sites,
        .extent = {(sites + 31) / 32, (sites + 1) / 2, (sites + 3) / 4},
        .odd = sites % 2 == 1,
        .verdict = verdict,
    };
    subject.cells = subject.extent[X] * subject.extent[Y] * subject.extent[Z];
    /* The code that allows for padding also runs where there is none, for other models. */
    add_stages(&subject, true);
    if (!layout_is_padded(&subject.layout))
        add_stages(&subject, false);
    return subject;
}
