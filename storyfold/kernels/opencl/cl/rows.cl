// Stages that read each row once. ITEMS_PER_ROW work-items share a row.

#define ROW_ITEM (LOCAL_ID % ITEMS_PER_ROW)
#define ROWS_IN_PARALLEL (WORK_GROUP_SIZE / ITEMS_PER_ROW)

// On a GPU `row` can exceed the last row, since every work-item must reach each barrier.
#if IS_CPU
#define FOR_EACH_ROW(row)                            \
    FOR_EACH_BLOCK(start, n_samples, ROW_BLOCK_SIZE) \
        for (int row = start; row < MIN(start + ROW_BLOCK_SIZE, n_samples); row++)
#else
#define FOR_EACH_ROW(row)                                           \
    for (int start = work_group_id * ROWS_IN_PARALLEL, row;         \
         row = start + LOCAL_ID / ITEMS_PER_ROW, start < n_samples; \
         start += work_group_count * ROWS_IN_PARALLEL)
#endif

// Operations on a word that the work-items of a row share. `set_bits` returns its previous value.
#if IS_CPU
INLINE uint set_bits(global uint *word, uint bits) {
    uint previous = *word;
    *word = previous | bits;
    return previous;
}
#define clear_bits(word) *(word) = 0
#else
#define set_bits(word, bits) atomic_or(word, bits)
#define clear_bits(word) atomic_and(word, 0u)
#endif

// Computes `norms` and `quantized_rows`. The host validates the input from the norms: NaN and infinity
// propagate to them, and a column index that is out of range or repeated makes the norm -infinity.
// `column_bitmaps` has a cleared bit for each column of each row that is read in parallel.
STAGE(prepare_rows) {
    FOR_EACH_ROW(row) {
        int length = row < n_samples ? ROW_LENGTH(row) : 0, is_invalid = 0;
        size_t row_start = ROW_START(MIN(row, n_samples - 1));
        float norm = 0;
        VECTORIZE for (int i = ROW_ITEM; i < length; i += ITEMS_PER_ROW)
            norm += values[row_start + i] * values[row_start + i];
#if IS_SPARSE
        size_t bitmap_index = work_group_id * ROWS_IN_PARALLEL + LOCAL_ID / ITEMS_PER_ROW;
        global uint *bitmap = column_bitmaps + bitmap_index * CEIL_DIV(n_features, 32);
        for (int i = ROW_ITEM; i < length; i += ITEMS_PER_ROW) {
            uint column = indices[row_start + i], bit = 1u << column % 32;
            is_invalid |= column >= n_features || (set_bits(bitmap + column / 32, bit) & bit);
        }
#endif
        norm = sum_across_items(is_invalid ? -INFINITY : norm, ITEMS_PER_ROW, scratch);
        if (row < n_samples && ROW_ITEM == 0) norms[row] = norm;
#if IS_SPARSE
        for (int i = ROW_ITEM; i < length; i += ITEMS_PER_ROW) {
            uint column = indices[row_start + i];
            if (column < n_features) clear_bits(bitmap + column / 32);
        }
        BARRIER();
#endif
#if IS_QUANTIZED
        float factor = QUANTIZATION_FACTOR(norm);
        for (int j = ROW_ITEM; j < (quantized_rows ? length : 0); j += ITEMS_PER_ROW)
            STORE_QUANTIZED(quantized_rows, (size_t)row * QUANTIZED_LENGTH + j,
                            values[row_start + j] * factor);
#endif
    }
}

#if !IS_SPARSE
// Computes each row's squared distance to its centroid. For sparse rows, `assign` does.
STAGE(compute_distances) {
    // A launch of several iterations needs them only after the last.
    if (step + 1 < step_count && !IS_HALTED) return;
    FOR_EACH_ROW(row) {
        int valid_row = MIN(row, n_samples - 1);
        global const float *vector = values + ROW_START(valid_row);
        global const float *centroid = centroids + (size_t)MAX(labels[valid_row], 0) * n_features;
#if IS_CPU
        float sum = compute_squared_distance(vector, centroid, n_features);
#else
        float sum = 0;
        for (int j = ROW_ITEM; j < n_features; j += ITEMS_PER_ROW)
            sum += (vector[j] - centroid[j]) * (vector[j] - centroid[j]);
        sum = sum_across_items(sum, ITEMS_PER_ROW, scratch);
#endif
        if (row < n_samples && ROW_ITEM == 0) distances[row] = sum;
    }
}
#endif
