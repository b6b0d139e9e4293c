// Elkan's bounds for dense rows on a CPU: a lower bound on the row's distance to each centroid but its own.
// They leave about a third of the products that group bounds leave, and cost more to maintain.
//
// A block has 32 rows, and a centroid's slot is its index. `lower_bounds` holds 16-bit fixed point, indexed
// by block, slot and row of the block. A comparison of one row with one slot is named by its bound's index.

#define CENTROID_BOUNDS(block) ((global short *)lower_bounds + (size_t)(block)->start * n_clusters)
#define MAX_BOUND 32767
// Convert distances to fixed point, rounding outward by more than the error of the multiplication.
#define SCALE_DOWN(distance, factor) MIN((distance) * ((factor) * (1 - 0x1p-20f)), (float)MAX_BOUND)
#define SCALE_UP(distance, factor) \
    MIN((distance) * ((factor) * (1 + 0x1p-20f)) + ((distance) > 0), (float)MAX_BOUND)

// From this many rows, it is faster to compare a slot with the whole block.
#define MIN_TILED_ROW_COUNT 14
// Slots are scanned in batches. The resulting lists are processed when they reach these lengths.
#define SLOT_BATCH_SIZE 32
#define TILED_SLOT_FLUSH_COUNT 32
#define COMPARISON_FLUSH_COUNT 256
#define MAX_TILED_SLOT_COUNT (TILED_SLOT_FLUSH_COUNT + SLOT_BATCH_SIZE + BATCH_SIZE)
#define MAX_COMPARISON_COUNT (COMPARISON_FLUSH_COUNT + SLOT_BATCH_SIZE * MIN_TILED_ROW_COUNT)

typedef union {
    short16 halves[2];
    short rows[32];
} BlockBounds;

// The fixed-point value of a distance of 1. Bounds saturate at four times the length of the longest row.
INLINE float compute_bound_factor(PARAMETERS, const Block *block) {
    // Non-negative floats are ordered as their bits are, and an integer maximum is vectorized.
    int max_norm = as_int(1e-30f);
    for (int i = 0; i < block->row_count; i++) max_norm = MAX(max_norm, as_int(norms[block->start + i]));
    return MAX_BOUND / 4 / __builtin_sqrtf(as_float(max_norm));
}

INLINE void round_upper_bounds(const Block *block, float factor, BlockBounds *upper) {
    for (int i = 0; i < 32; i++)
        upper->rows[i] = i < block->row_count ? SCALE_UP(block->upper_bounds[i], factor) : -1;
}

// Bit i is set if row i's lower bound does not exceed its upper bound.
#define FIND_OVERLAPS(lower, upper) \
    (~pack_short_masks((lower)[0] > (upper).halves[0], (lower)[1] > (upper).halves[1]))

// Applies the centroids' shifts to the block's lower bounds, and lists its active rows.
INLINE void update_centroid_bounds(PARAMETERS, Block *block) {
    float factor = compute_bound_factor(ARGUMENTS, block);
    global short16 *bounds = (global short16 *)CENTROID_BOUNDS(block);
    short16 min_bounds[2] = {MAX_BOUND, MAX_BOUND};
    for (int first = 0; first < n_clusters; first += SLOT_BATCH_SIZE) {
        int count = MIN(SLOT_BATCH_SIZE, n_clusters - first);
        short rounded_shifts[SLOT_BATCH_SIZE];
        for (int s = 0; s < count; s++) rounded_shifts[s] = SCALE_UP(shifts[first + s], factor);
        for (int s = 0; s < count; s++, bounds += 2)
            UNROLL for (int h = 0; h < 2; h++) {
                short16 bound = bounds[h] - rounded_shifts[s];
                bounds[h] = bound = MAX(bound, (short16)0);
                min_bounds[h] = MIN(min_bounds[h], bound);
            }
    }
    BlockBounds upper;
    round_upper_bounds(block, factor, &upper);
    FOR_EACH_BIT(i, FIND_OVERLAPS(min_bounds, upper)) block->active_rows[block->active_count++] = i;
}

// Relabels row i if the centroid in `slot` is closer than its own. `lower` is the lower end of its interval.
INLINE void resolve_candidate(PARAMETERS, Block *block, int i, int slot, float lower, float factor,
                              float error) {
    int old_slot = block->own_slots[i];
    float old_distance = TO_DISTANCE(block->own_lower[i]);
    if (slot != old_slot && !relabel_if_closer(ARGUMENTS, block, i, slot, lower, error)) return;
    if (old_slot >= 0) CENTROID_BOUNDS(block)[32 * old_slot + i] = SCALE_DOWN(old_distance, factor);
    CENTROID_BOUNDS(block)[32 * slot + i] = MAX_BOUND;
}

// Multiplies the rows of four comparisons by their centroids. `slot_step` is the constant 1, or 0 if they
// share one centroid.
INLINE int4 multiply_four(PARAMETERS, const Block *block, uint4 comparisons, const int slot_step) {
    uint4 row_offsets = comparisons % 32 * PAIR_COUNT, slot_offsets = comparisons / 32 * VECTOR_COUNT;
    global const int *rows = block->rows;
    int8 totals[4] = {0, 0, 0, 0};
    for (size_t v = 0, vector_count = VECTOR_COUNT; v < vector_count; v++)
        UNROLL for (int b = 0; b < 4; b++)
            totals[b] +=
                multiply_pairs8(((global const unaligned_int8 *)(rows + row_offsets[b]))[v],
                                ((global const int8 *)quantized_centroids + slot_offsets[b * slot_step])[v]);
    int16 first = (int16)(totals[0], totals[1]), second = (int16)(totals[2], totals[3]);
    int16 fours = (int16)(first.s08194c5d + first.s2a3b6e7f, second.s08194c5d + second.s2a3b6e7f);
    int8 twos = fours.s018945cd + fours.s23ab67ef;
    return twos.lo + twos.hi;
}

// Sets the lower bound of each of the ascending `comparisons`, or relabels its row.
INLINE void compare_single_rows(PARAMETERS, Block *block, Block *next_block, uint *comparisons, int count,
                                float factor, float error) {
    UNROLL for (int b = 0; b < 3; b++) comparisons[count + b] = comparisons[count - 1];
    // A loop of its own, so that the next product does not wait for a square root.
    int4 products[MAX_COMPARISON_COUNT / 4];
    for (int c = 0; c < count; c += 4) {
        prefetch_active_rows(next_block, 1, PAIR_COUNT);
        uint4 batch = ((uint4 *)comparisons)[c / 4];
        products[c / 4] = batch.x / 32 == batch.w / 32 ? multiply_four(ARGUMENTS, block, batch, 0)
                                                       : multiply_four(ARGUMENTS, block, batch, 1);
    }
    global short *bounds = CENTROID_BOUNDS(block);
    for (int c = 0; c < count; c += 4) {
        size_t rows[4], slots[4];
        UNROLL for (int b = 0; b < 4; b++) {
            rows[b] = comparisons[c + b] % 32;
            slots[b] = comparisons[c + b] / 32;
        }
        float4 scales = GATHER4(slot_scales, slots) * GATHER4(block->scales, rows);
        float4 bases = GATHER4(slot_norms, slots) * (1 - error) + GATHER4(block->bases, rows);
        float4 lower = __builtin_convertvector(products[c / 4], float4) * scales + bases;
        float4 distance = compute_sqrt4(MAX(lower, 0.0f));
        int4 rounded = __builtin_convertvector(SCALE_DOWN(distance, factor), int4);
        UNROLL for (int b = 0; b < 4; b++) bounds[comparisons[c + b]] = rounded[b];
        FOR_EACH_BIT(b, pack_mask((int8)(lower <= GATHER4(block->own_upper, rows), (int4)0))) {
            uint comparison = comparisons[c + b];
            resolve_candidate(ARGUMENTS, block, comparison % 32, comparison / 32, lower[b], factor, error);
        }
    }
}

// Stores the block's rows as two tiles of 16 rows and `8 * VECTOR_COUNT` lines, 8 by 8 pairs at a time.
INLINE void transpose_block(PARAMETERS, const Block *block, global int16 *lines) {
    size_t vector_count = VECTOR_COUNT;
    for (int first = 0; first < 32; first += 8) {
        global const unaligned_int8 *rows[8];
        UNROLL for (int r = 0; r < 8; r++) {
            size_t i = MIN(first + r, block->row_count - 1);
            rows[r] = (global const unaligned_int8 *)(block->rows + i * PAIR_COUNT);
        }
        global int8 *output = (global int8 *)(lines + first / 16 * 8 * vector_count) + first / 8 % 2;
        for (size_t v = 0; v < vector_count; v++, output += 16) {
            int16 twos[4], fours[4];
            UNROLL for (int r = 0; r < 4; r++)
                twos[r] = ((int16)(rows[2 * r][v], rows[2 * r + 1][v])).s08194c5d2a3b6e7f;
            UNROLL for (int r = 0; r < 2; r++) {
                fours[r] = ((int16)(twos[2 * r].lo, twos[2 * r + 1].lo)).s018945cd23ab67ef;
                fours[r + 2] = ((int16)(twos[2 * r].hi, twos[2 * r + 1].hi)).s018945cd23ab67ef;
            }
            UNROLL for (int r = 0; r < 2; r++) {
                int16 top = fours[2 * r], bottom = fours[2 * r + 1];
                output[4 * r] = (int8)(top.s0123, bottom.s0123);
                output[4 * r + 2] = (int8)(top.s89ab, bottom.s89ab);
                output[4 * r + 8] = (int8)(top.s4567, bottom.s4567);
                output[4 * r + 10] = (int8)(top.scdef, bottom.scdef);
            }
        }
    }
}

// Sets every row's lower bound for each of `slots`, or relabels it. `lines` is the transposed block.
INLINE void compare_all_rows(PARAMETERS, Block *block, Block *next_block, global const int16 *lines,
                             int *slots, int count, float factor, float error) {
    int stride = 8 * VECTOR_COUNT;
    UNROLL for (int b = 0; b < BATCH_SIZE; b++) slots[count + b] = slots[count - 1];
    for (int first = 0; first < block->row_count; first += 16, lines += stride) {
        int16 products[MAX_TILED_SLOT_COUNT];
        for (int s = 0; s < count; s += BATCH_SIZE) {
            prefetch_active_rows(next_block, BATCH_SIZE / 2, PAIR_COUNT);
            multiply_batch((global const int *)quantized_centroids, stride, PAIR_COUNT, slots + s, BATCH_SIZE,
                           lines, products + s);
        }
#define LOAD16(array) *(const unaligned_float16 *)((array) + first)
        uint row_mask = (1u << MIN(block->row_count - first, 16)) - 1;
        for (int s = 0; s < count; s++) {
            int slot = slots[s];
            float16 scales = slot_scales[slot] * LOAD16(block->scales);
            float16 bases = slot_norms[slot] * (1 - error) + LOAD16(block->bases);
            float16 lower = __builtin_convertvector(products[s], float16) * scales + bases;
            float16 distance = MAX(lower, 0.0f);
            UNROLL for (int r = 0; r < 16; r++) distance[r] = __builtin_sqrtf(distance[r]);
            *(global short16 *)(CENTROID_BOUNDS(block) + 32 * slot + first) =
                __builtin_convertvector(SCALE_DOWN(distance, factor), short16);
            int16 is_candidate = lower <= LOAD16(block->own_upper);
            FOR_EACH_BIT(r, (pack_mask(is_candidate.lo) | pack_mask(is_candidate.hi) << 8) & row_mask)
                resolve_candidate(ARGUMENTS, block, first + r, slot, lower[r], factor, error);
        }
    }
}

// Compares the block's rows with each centroid whose bound is too low, and prefetches the next block's rows.
INLINE void search_centroids(PARAMETERS, Block *block, Block *next_block, float error) {
    float factor = compute_bound_factor(ARGUMENTS, block);
    global const short16 *bounds = (global const short16 *)CENTROID_BOUNDS(block);
    global int16 *lines = (global int16 *)row_tiles + (size_t)work_group_id * 16 * VECTOR_COUNT;
    uint comparisons[MAX_COMPARISON_COUNT] __attribute__((aligned(16)));
    int tiled_slots[MAX_TILED_SLOT_COUNT], tiled_count = 0, comparison_count = 0;
    bool is_transposed = false;
    BlockBounds upper;
    round_upper_bounds(block, factor, &upper);

    for (int first = 0; first < n_clusters; first += SLOT_BATCH_SIZE) {
        // Whether a slot has an overlap is unpredictable, so the slots are listed without a branch.
        uint masks[SLOT_BATCH_SIZE], slots[SLOT_BATCH_SIZE];
        int listed_count = 0, end = MIN(first + SLOT_BATCH_SIZE, n_clusters);
        for (int slot = first; slot < end; slot++) {
            slots[listed_count] = slot;
            masks[listed_count] = FIND_OVERLAPS(bounds + 2 * slot, upper);
            listed_count += masks[listed_count] != 0;
        }
        for (int s = 0; s < listed_count; s++) {
            if (__builtin_popcount(masks[s]) >= MIN_TILED_ROW_COUNT) tiled_slots[tiled_count++] = slots[s];
            else FOR_EACH_BIT(i, masks[s]) comparisons[comparison_count++] = 32 * slots[s] + i;
        }
        if (tiled_count >= (end < n_clusters ? TILED_SLOT_FLUSH_COUNT : 1)) {
            if (!is_transposed) transpose_block(ARGUMENTS, block, lines);
            is_transposed = true;
            compare_all_rows(ARGUMENTS, block, next_block, lines, tiled_slots, tiled_count, factor, error);
            tiled_count = 0;
        }
        if (comparison_count >= (end < n_clusters ? COMPARISON_FLUSH_COUNT : 1)) {
            compare_single_rows(ARGUMENTS, block, next_block, comparisons, comparison_count, factor, error);
            comparison_count = 0;
        }
    }
}
