// Distance intervals for dense rows on a CPU, from the quantized copies.
//
// The copies halve the memory traffic and the multiplications, and yield an interval for each squared
// distance. Float32 distances decide only where two intervals overlap.

// As many products with a tile as fit the registers.
#define BATCH_SIZE (USES_AVX512 ? 8 : 4)
#define PAIR_COUNT (QUANTIZED_LENGTH / 2)
#define VECTOR_COUNT CEIL_DIV(n_features, 16)
#define TO_DISTANCE(squared) __builtin_sqrtf(MAX(squared, 0.0f))

// Rows `start` to `start + row_count`, indexed from 0. An active row is one whose label can have changed.
typedef struct __attribute__((aligned(32))) {
    float upper_bounds[ROW_BLOCK_SIZE];
    // The row's terms in the lower end of an interval.
    float scales[ROW_BLOCK_SIZE], bases[ROW_BLOCK_SIZE];
    // The slot of an active row's centroid, or -1, and the interval of its squared distance.
    int own_slots[ROW_BLOCK_SIZE];
    float own_lower[ROW_BLOCK_SIZE], own_upper[ROW_BLOCK_SIZE];
    int active_rows[ROW_BLOCK_SIZE];
    int start, row_count, active_count, prefetched_count;
    global const int *rows;
} Block;

// Applies the centroids' shifts to the upper bounds of the block at `start`.
INLINE void load_block(PARAMETERS, int start, Block *block) {
    int row_count = MAX(MIN(block_size, n_samples - start), 0);
    block->start = start;
    block->row_count = row_count;
    block->active_count = block->prefetched_count = 0;
    block->rows = (global const int *)quantized_rows + (size_t)start * PAIR_COUNT;
    for (int i = 0; i < row_count; i++) previous_labels[start + i] = labels[start + i];
    SCALAR for (int i = 0; i < row_count; i++) block->upper_bounds[i] = shifts[MAX(labels[start + i], 0)];
    for (int i = 0; i < row_count; i++) {
        block->upper_bounds[i] = RAISE_BOUND(upper_bounds[start + i], block->upper_bounds[i]);
        block->bases[i] = norms[start + i];
    }
    for (int i = row_count; i % 64; i++) block->upper_bounds[i] = -INFINITY;
}

// Prefetches the next `count` of the block's active rows.
INLINE void prefetch_active_rows(Block *block, int count, int pair_count) {
    for (; count > 0 && block->prefetched_count < block->active_count; count--) {
        size_t i = block->active_rows[block->prefetched_count++];
        prefetch_to_l2(block->rows + i * pair_count, 4 * pair_count);
    }
}

// Reads up to 14 features past the end of `row`. They are multiplied by the centroid's zero padding.
INLINE int multiply_quantized(global const int *row, global const int8 *centroid, int vector_count) {
    int8 sums = 0;
#pragma nounroll
    for (int v = 0; v < vector_count; v++)
        sums += multiply_pairs8(((global const unaligned_int8 *)row)[v], centroid[v]);
    int4 four = sums.lo + sums.hi;
    int2 two = four.lo + four.hi;
    return two.x + two.y;
}

// Multiplies `batch_size` quantized vectors, `stride` pairs apart, by a tile. `batch_size` is a constant.
INLINE void multiply_batch(global const int *vectors, int stride, int pair_count, const int *batch,
                           const int batch_size, global const int16 *tile, int16 *products) {
    global const int *pairs[BATCH_SIZE];
    int16 sums[BATCH_SIZE];
    UNROLL for (int b = 0; b < BATCH_SIZE; b++)
        if (b < batch_size) {
            pairs[b] = vectors + (size_t)batch[b] * stride;
            sums[b] = 0;
        }
#pragma unroll 2
    for (size_t j = 0; j < pair_count; j++) {
        int16 line = tile[j];
        UNROLL for (int b = 0; b < BATCH_SIZE; b++)
            if (b < batch_size) sums[b] += multiply_pairs16(line, pairs[b][j]);
    }
    UNROLL for (int b = 0; b < BATCH_SIZE; b++)
        if (b < batch_size) products[b] = sums[b];
}

// Computes each active row's interval for its own centroid, which tightens its upper bound.
INLINE void tighten_upper_bounds(PARAMETERS, Block *block, float error) {
    int pair_count = PAIR_COUNT, vector_count = VECTOR_COUNT, row_count = block->row_count;
    int active_count = block->active_count;
    global const int *block_labels = labels + block->start, *rows = block->rows;
    // Until the last loop, `own_lower` holds the product and `own_upper` the centroid's norm.
    for (int i = 0; i < row_count; i++) block->own_slots[i] = -1;
    for (int a = 0; a < active_count; a++) {
        int i = block->active_rows[a];
        size_t later_row = block->active_rows[MIN(a + 8, active_count - 1)];
        prefetch_to_l2(rows + later_row * pair_count, MIN(4 * pair_count, 256));
        if (block_labels[i] < 0) continue;
        int slot = block->own_slots[i] = centroid_to_slot[block_labels[i]];
        global const int8 *centroid = (global const int8 *)quantized_centroids + (size_t)slot * vector_count;
        block->own_lower[i] =
            multiply_quantized(rows + (size_t)i * pair_count, centroid, vector_count) * slot_scales[slot];
        block->own_upper[i] = slot_norms[slot];
    }
    VECTORIZE for (int i = 0; i < row_count; i++) {
        float norm = block->bases[i], norm_sum = norm + block->own_upper[i];
        float scale = __builtin_sqrtf(norm) * (1 / QUANTIZED_NORM);
        float lower = block->own_lower[i] * scale + norm_sum * (1 - error);
        float upper = lower + 2 * error * norm_sum;
        float upper_bound = TO_DISTANCE(upper), old_upper_bound = block->upper_bounds[i];
        bool is_known = block->own_slots[i] >= 0;
        block->scales[i] = scale;
        block->bases[i] = norm * (1 - error);
        block->own_lower[i] = is_known ? lower : INFINITY;
        // Every centroid is a candidate for a row without a label, and none is for an inactive row.
        block->own_upper[i] = is_known ? upper : block_labels[i] < 0 ? INFINITY : -INFINITY;
        // A row without a label has bounds of 0, and so is compared with every centroid.
        block->upper_bounds[i] = is_known ? upper_bound : old_upper_bound;
    }
}

// Relabels row i if the centroid in `slot` is closer than its own, and returns whether it did. `lower` is the
// lower end of that centroid's interval.
INLINE bool relabel_if_closer(PARAMETERS, Block *block, int i, int slot, float lower, float error) {
    if (lower > block->own_upper[i]) return false;
    int row = block->start + i, centroid = slot_to_centroid[slot], label = labels[row];
    float upper = lower + 2 * error * (norms[row] + slot_norms[slot]);
    if (upper >= block->own_lower[i]) {
        global const float *vector = values + ROW_START(row);
        float distance =
            compute_squared_distance(vector, centroids + (size_t)centroid * n_features, n_features);
        float own_distance =
            compute_squared_distance(vector, centroids + (size_t)label * n_features, n_features);
        if (!IS_CLOSER(distance, centroid, own_distance, label)) return false;
    }
    labels[row] = centroid;
    block->own_slots[i] = slot;
    block->own_lower[i] = lower;
    block->own_upper[i] = upper;
    block->upper_bounds[i] = TO_DISTANCE(upper);
    return true;
}
