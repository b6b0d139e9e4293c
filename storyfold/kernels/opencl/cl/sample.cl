// Draws the sample of k-means++ from a chunk of rows, and copies it to buffers of its own.

// A number in [0, 1) that depends only on `key`, by the finalizer of MurmurHash3.
INLINE float hash_to_unit_interval(uint key) {
    key = (key ^ key >> 16) * 0x85ebca6bu;
    key = (key ^ key >> 13) * 0xc2b2ae35u;
    return (key ^ key >> 16) * 0x1.fffffep-33f;
}

// Draws each row with probability `sample_rate * weight * (1 + norm / mean_norm)`. Appends its index and the
// weight that undoes this bias to `draws`, in any order. The first element of `draws` is their count.
STAGE(draw_sample) {
    FOR_EACH_BLOCK(start, n_samples, SEEDING_BLOCK_SIZE)
        for (int row = start + LOCAL_ID; row < MIN(start + SEEDING_BLOCK_SIZE, n_samples);
             row += WORK_GROUP_SIZE) {
            float relative_norm = mean_norm > 0 ? norms[row] / mean_norm : 1;
            float probability = sample_rate * WEIGHT(row) * (1 + relative_norm);
            // The hash of 0 is 0.
            if (hash_to_unit_interval((uint)first_row + row + 1) < probability)
                draws[1 + atomic_inc((global int *)draws)] =
                    (int2)(row, as_int(WEIGHT(row) / MIN(probability, 1.0f)));
        }
}

// Copies row `sample_rows[i]` to row i of the sample, unless that index is negative.
STAGE(gather_sample) {
    FOR_EACH_BLOCK(start, sample_size, ROW_BLOCK_SIZE)
        for (int i = start + LOCAL_ID / ITEMS_PER_ROW; i < MIN(start + ROW_BLOCK_SIZE, sample_size);
             i += ROWS_IN_PARALLEL) {
            int row = sample_rows[i];
            if (row < 0) continue;
            size_t source = ROW_START(row), target = IS_SPARSE ? sample_indptr[i] : (size_t)i * n_features;
            for (int j = ROW_ITEM, length = ROW_LENGTH(row); j < length; j += ITEMS_PER_ROW) {
                sample_values[target + j] = values[source + j];
                if (IS_SPARSE) sample_indices[target + j] = indices[source + j];
            }
            if (ROW_ITEM == 0) sample_norms[i] = norms[row];
        }
}
