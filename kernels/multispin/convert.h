/* Between packed lattices (packed.h) and a back end's arrays (layout.h). Padding is dropped on the
 * way out and is zero on the way in. */
#ifndef ISING_CONVERT_H
#define ISING_CONVERT_H

#include "multispin/layout.h"

void spins_from_packed(const struct layout *layout, struct storage storage, const uint8_t *packed,
                       uint32_t *chain_words);
void spins_to_packed(const struct layout *layout, struct storage storage,
                     const uint32_t *chain_words, uint8_t *packed);

void field_from_packed(const struct layout *layout, struct storage storage, const uint8_t *packed,
                       uint32_t *sample_words);
/* Fills in the two neighbours along `axis`, from the bonds to the next site along it. */
void bonds_from_packed(const struct layout *layout, struct storage storage, int axis,
                       const uint8_t *packed, uint32_t *sample_words);

#endif
