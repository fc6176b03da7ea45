/**
 * A map for what lives as long as a call. A Map that churns makes table after table. Once one is in the old heap, V8 makes
 * all later ones there, and each keeps the next alive with its values, so every call's objects would be moved there too.
 * This one starts afresh whenever it is empty, and its discarded tables hold only emptied boxes.
 */
export class TransientMap<K, V> {
  private boxes: Map<K, { value: V | undefined }> | undefined;

  get size(): number {
    return this.boxes?.size ?? 0;
  }

  get(key: K): V | undefined {
    return this.boxes?.get(key)?.value;
  }

  set(key: K, value: V): void {
    (this.boxes ??= new Map()).set(key, { value });
  }

  delete(key: K): void {
    const box = this.boxes?.get(key);
    if (!box) return;
    box.value = undefined;
    this.boxes!.delete(key);
    if (this.size === 0) this.boxes = undefined;
  }

  *values(): Generator<V> {
    for (const { value } of this.boxes?.values() ?? []) yield value as V;
  }
}
