/* Teaching a model of words that it will meet some which it does not know.
 *
 * Every word of the training part is in the vocabulary, so the unknown one would never be a target.
 * Its probability would then fall for as long as training went on, and with it every score on new
 * text, of which a tenth or more may be unknown. */
#pragma once

#include "data/text/vocabulary.h"

/* Among the first `count` tokens, makes the first use of some rare words the unknown one. A text
 * that has that word already is left as it is. */
enum status rare_words_hide(const struct vocabulary *vocabulary, struct tokens *tokens, int count,
                            struct error *err);
