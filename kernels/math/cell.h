/* One hidden unit of an LSTM or a GRU, at one token, with PyTorch's order of gates:
 *
 *     LSTM:  i, f, o = sigmoid(x + u)   g = tanh(x + u)      c' = f c + i g    h' = o tanh(c')
 *     GRU:   r, z = sigmoid(x + u)      n = tanh(x + r u)    h' = (1 - z) n + z h
 *
 * Each gate has its own x, the input's share, and its own u, the hidden state's. */
#pragma once

/* A token's saved values are a run of H for each of these. The gates come first, activated. */
enum lstm_value { LSTM_INPUT, LSTM_FORGET, LSTM_CANDIDATE, LSTM_OUTPUT, LSTM_CELL_BEFORE };
enum gru_value { GRU_RESET, GRU_UPDATE, GRU_CANDIDATE, GRU_CANDIDATE_SHARE, GRU_HIDDEN_BEFORE };
enum { LSTM_GATES = 4, GRU_GATES = 3, CELL_SAVED = 5 };

/* Likewise a stream's state. */
enum cell_state { CELL_HIDDEN, CELL_MEMORY };
enum { LSTM_STATES = 2, GRU_STATES = 1 };
