// Greedy k-means++. Each step draws `trial_count` candidate rows and keeps the one with the lowest potential:
// the weighted sum of squared distances to the nearest seed.
//
//   distances    For each row and trial, that squared distance if the trial's candidate is kept.
//   potentials   Its weighted sums over blocks of SEEDING_BLOCK_SIZE rows.
//   tiles        One tile of the step's candidates, whose norms are in `slot_norms`.
//   candidates   For each step, the candidates' rows followed by the best trial of the previous step.

#define STEP_CANDIDATES(step) (candidates + (step) * (MAX_TRIAL_COUNT + 1))
#define BEST_PREVIOUS_TRIAL MAX_TRIAL_COUNT

// Sets `index` to the first of `count` masses at which their running sum exceeds `target`, and subtracts the
// masses before it from `target`. If rounding leaves none, it is the last positive mass. `mass` is an
// expression in i. Each work-item sums one range of the masses, and then all of them search the sums.
#define SEARCH_MASSES(index, target, count, mass)                                                        \
    {                                                                                                    \
        int range_length = CEIL_DIV(count, WORK_GROUP_SIZE), range = 0;                                  \
        float range_mass = 0, preceding_mass = 0, running_mass = 0;                                      \
        if (!IS_CPU)                                                                                     \
            for (int i = LOCAL_ID * range_length; i < MIN((LOCAL_ID + 1) * range_length, count); i++)    \
                range_mass += (mass);                                                                    \
        scratch[LOCAL_ID] = range_mass;                                                                  \
        BARRIER();                                                                                       \
        for (int i = 0; i < WORK_GROUP_SIZE; i++) {                                                      \
            if (scratch[i] > 0 && running_mass <= target) {                                              \
                range = i;                                                                               \
                preceding_mass = running_mass;                                                           \
            }                                                                                            \
            running_mass += scratch[i];                                                                  \
        }                                                                                                \
        BARRIER();                                                                                       \
        index = range * range_length;                                                                    \
        running_mass = preceding_mass;                                                                   \
        for (int i = index; i < MIN((range + 1) * range_length, count) && running_mass <= target; i++) { \
            if ((mass) > 0) {                                                                            \
                index = i;                                                                               \
                preceding_mass = running_mass;                                                           \
            }                                                                                            \
            running_mass += (mass);                                                                      \
        }                                                                                                \
        target -= preceding_mass;                                                                        \
    }

// Selects the best trial of the previous step, and draws this step's candidates in proportion to potential.
STAGE(draw_candidates) {
    int block_count = CEIL_DIV(n_samples, SEEDING_BLOCK_SIZE), best_trial = 0;
    float best_potential = 0;
    // The first seed is not chosen greedily.
    for (int trial = 0; trial < (step > 1 ? trial_count : 1); trial++) {
        float potential = 0;
        for (int block = LOCAL_ID; block < block_count; block += WORK_GROUP_SIZE)
            potential += potentials[block * MAX_TRIAL_COUNT + trial];
        potential = sum_across_work_group(potential, scratch);
        // Potentials that differ only by rounding are tied.
        if (trial == 0 || potential < best_potential * (1 - 0x1p-20f)) {
            best_trial = trial;
            best_potential = potential;
        }
    }
    if (work_group_id == 0 && LOCAL_ID == 0) STEP_CANDIDATES(step)[BEST_PREVIOUS_TRIAL] = best_trial;

    FOR_EACH_BLOCK(trial, trial_count, 1) {
        float target = random_values[step * trial_count + trial] * best_potential;
        int block, row;
        SEARCH_MASSES(block, target, block_count, potentials[i * MAX_TRIAL_COUNT + best_trial]);
        int start = block * SEEDING_BLOCK_SIZE, row_count = MIN(SEEDING_BLOCK_SIZE, n_samples - start);
        SEARCH_MASSES(
            row, target, row_count,
            WEIGHT(start + i) * (step ? distances[(size_t)(start + i) * MAX_TRIAL_COUNT + best_trial] : 1));
        row += start;
#if IS_SPARSE
        int old_row = step ? STEP_CANDIDATES(step - 1)[trial] : row;
        for (int i = LOCAL_ID; i < ROW_LENGTH(old_row); i += WORK_GROUP_SIZE)
            tiles[(size_t)COLUMN(old_row, i) * MAX_TRIAL_COUNT + trial] = 0;
        BARRIER();
#endif
        for (int i = LOCAL_ID; i < ROW_LENGTH(row); i += WORK_GROUP_SIZE)
            tiles[(size_t)COLUMN(row, i) * MAX_TRIAL_COUNT + trial] = -2 * values[ROW_START(row) + i];
        if (LOCAL_ID == 0) {
            slot_norms[trial] = norms[row];
            STEP_CANDIDATES(step)[trial] = row;
        }
    }
}

// A CPU scores as many dense rows at once as fit its registers.
#if !IS_CPU || IS_SPARSE
#define SEEDING_BATCH_SIZE 1
#elif USES_AVX512
#define SEEDING_BATCH_SIZE 8
#else
#define SEEDING_BATCH_SIZE 6
#endif

INLINE void score_batch(PARAMETERS, const int *rows, float16 *scores) {
    global const float16 *tile = (global const float16 *)tiles;
#if IS_CPU && IS_SPARSE
    score_row(ARGUMENTS, rows[0], tile, 1, scores);
#else
    global const float *vectors[SEEDING_BATCH_SIZE];
    UNROLL for (int b = 0; b < SEEDING_BATCH_SIZE; b++) vectors[b] = values + ROW_START(rows[b]);
    for (size_t i = 0, length = ROW_LENGTH(rows[0]); i < length; i++) {
        float16 line = tile[COLUMN(rows[0], i)];
        UNROLL for (int b = 0; b < SEEDING_BATCH_SIZE; b++) scores[b] += vectors[b][i] * line;
    }
#endif
}

// Computes `distances` and `potentials` for this step's candidates.
STAGE(score_candidates) {
    int best_trial = STEP_CANDIDATES(step)[BEST_PREVIOUS_TRIAL];
    FOR_EACH_BLOCK(start, n_samples, SEEDING_BLOCK_SIZE) {
        int end = MIN(start + SEEDING_BLOCK_SIZE, n_samples);
        float16 potential = 0;
        for (int first = start + LOCAL_ID * SEEDING_BATCH_SIZE; first < end;
             first += WORK_GROUP_SIZE * SEEDING_BATCH_SIZE) {
            int rows[SEEDING_BATCH_SIZE];
            float16 scores[SEEDING_BATCH_SIZE];
            UNROLL for (int b = 0; b < SEEDING_BATCH_SIZE; b++) {
                rows[b] = MIN(first + b, end - 1);
                scores[b] = *(global const float16 *)slot_norms;
            }
            score_batch(ARGUMENTS, rows, scores);
            UNROLL for (int b = 0; b < SEEDING_BATCH_SIZE; b++)
                if (first + b < end) {
                    size_t row = first + b;
                    float16 previous = step ? distances[row * MAX_TRIAL_COUNT + best_trial] : INFINITY;
                    float16 updated = scores[b] + norms[row];
                    updated = MAX(updated, (float16)0);
                    updated = MIN(updated, previous);
                    ((global float16 *)distances)[row] = updated;
                    potential += WEIGHT(row) * updated;
                }
        }
        ((local float16 *)scratch)[LOCAL_ID] = potential;
        BARRIER();
        for (int trial = LOCAL_ID; trial < MAX_TRIAL_COUNT; trial += WORK_GROUP_SIZE) {
            float total = 0;
            for (int i = 0; i < WORK_GROUP_SIZE; i++) total += scratch[i * MAX_TRIAL_COUNT + trial];
            potentials[start / SEEDING_BLOCK_SIZE * MAX_TRIAL_COUNT + trial] = total;
        }
        BARRIER();
    }
}
