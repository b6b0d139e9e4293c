// Maintains `sums`: for each cluster, the weighted sum of its rows followed by its total weight.
//
// The sums are 64-bit fixed point. Integer addition is exact in any order, so only rows whose label changed
// are added and subtracted, and atomics, chunks and Dask workers all produce the same bits.

#if IS_CPU
INLINE void add_to_sum(global long *sum, long amount) { *sum += amount; }
#elif HAS_INT64_ATOMICS
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
INLINE void add_to_sum(global long *sum, long amount) { atom_add(sum, amount); }
#else
INLINE void add_to_sum(global long *sum, long amount) {
    volatile global uint *words = (volatile global uint *)sum;
    uint low = (uint)amount, high = (uint)((ulong)amount >> 32);
    uint carry = atomic_add(words, low) > UINT_MAX - low;
    atomic_add(words + 1, high + carry);
}
#endif

// Converts value * weight to an integer with no float32 rounding, so a row of weight 3 equals three rows.
// Negating `weight` negates the result exactly.
INLINE long multiply_to_integer(float value, float weight) {
#if IS_CPU && !IS_SPARSE && defined(cl_khr_fp64)
    // AVX2 cannot convert to 64-bit integers. Adding 1.5 * 2^n leaves the rounded integer in the mantissa.
    double product = (double)value * weight, high = product + 0x1.8p84;
    double low = (product - (high - 0x1.8p84)) + 0x1.8p52;
    return (as_ulong(high) << 32) + (as_ulong(low) - as_ulong(0x1.8p52));
#else
    float product = value * weight;
    bool is_power_of_two = (as_uint(weight) << 9) == 0;
    return (long)product + (is_power_of_two ? 0 : (long)fma(value, weight, -product));
#endif
}

INLINE void add_row(PARAMETERS, int row, float weight, int cluster) {
    global long *sum = sums + (size_t)cluster * (n_features + 1);
    size_t row_start = ROW_START(row);
    for (int i = ROW_ITEM, length = ROW_LENGTH(row); i < length; i += ITEMS_PER_ROW)
        add_to_sum(sum + (IS_SPARSE ? indices[row_start + i] : i),
                   multiply_to_integer(values[row_start + i], weight));
    if (ROW_ITEM == 0) add_to_sum(sum + n_features, (long)weight);
}

#if IS_CPU
#define ACCUMULATION_BLOCK_SIZE 4096

// Atomics are slow on a CPU, so each work-group reads every label and updates only its own range of clusters.
// Both label arrays are padded with -1 to a multiple of 8.
STAGE(accumulate) {
    if (IS_HALTED) return;
    int first_cluster = (long)n_clusters * work_group_id / work_group_count;
    uint cluster_count = (long)n_clusters * (work_group_id + 1) / work_group_count - first_cluster;
#define IS_OWN(cluster) ((uint)((cluster)-first_cluster) < cluster_count)
    for (int start = 0; start < n_samples; start += ACCUMULATION_BLOCK_SIZE) {
        // Listing the changed rows first allows prefetching.
        int changed_rows[ACCUMULATION_BLOCK_SIZE], changed_count = 0;
        for (int first = start; first < MIN(start + ACCUMULATION_BLOCK_SIZE, n_samples); first += 8) {
            int8 current = *(global const int8 *)(labels + first),
                 previous = *(global const int8 *)(previous_labels + first);
            int8 is_own = (as_uint8(current - first_cluster) < cluster_count) |
                          (as_uint8(previous - first_cluster) < cluster_count);
            FOR_EACH_BIT(lane, pack_mask((current != previous) & is_own))
                changed_rows[changed_count++] = first + lane;
        }
        for (int i = 0; i < changed_count; i++) {
            int row = changed_rows[i], next_row = changed_rows[MIN(i + 4, changed_count - 1)];
            prefetch_to_l2(values + ROW_START(next_row), 4 * MIN(ROW_LENGTH(next_row), 128));
            float weight = WEIGHT(row) * fixed_point_scale;
            if (IS_OWN(labels[row])) add_row(ARGUMENTS, row, weight, labels[row]);
            if (IS_OWN(previous_labels[row])) add_row(ARGUMENTS, row, -weight, previous_labels[row]);
        }
    }
}
#else
// A work-group lists the changed rows of a block in local memory. It also empties `row_lists`.
STAGE(accumulate) {
    local int *changed_rows = (local int *)scratch, *changed_count = changed_rows + WORK_GROUP_SIZE;
    if (IS_HALTED) return;
    if (!IS_SPARSE && work_group_id == 0 && LOCAL_ID < 2) row_lists[LOCAL_ID] = 0;
    FOR_EACH_BLOCK(start, n_samples, block_size) {
        if (LOCAL_ID == 0) *changed_count = 0;
        BARRIER();
        int own_row = start + LOCAL_ID;
        if (LOCAL_ID < block_size && own_row < n_samples && labels[own_row] != previous_labels[own_row])
            changed_rows[atomic_inc(changed_count)] = own_row;
        BARRIER();
        for (int i = LOCAL_ID / ITEMS_PER_ROW; i < *changed_count; i += ROWS_IN_PARALLEL) {
            int row = changed_rows[i];
            float weight = WEIGHT(row) * fixed_point_scale;
            add_row(ARGUMENTS, row, weight, labels[row]);
            if (previous_labels[row] >= 0) add_row(ARGUMENTS, row, -weight, previous_labels[row]);
        }
        BARRIER();
    }
}
#endif
