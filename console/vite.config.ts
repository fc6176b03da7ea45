import react from '@vitejs/plugin-react';
import { defineConfig } from 'vite';

export default defineConfig({
  base: '/console/',
  plugins: [react()],
  // Nothing is inlined, because the Content-Security-Policy allows no data: URL.
  build: { outDir: '../dist/console', emptyOutDir: true, assetsInlineLimit: 0 },
  // `npx vite console` works against a gateway that runs on its default port.
  server: { proxy: { '/v1': { target: 'http://127.0.0.1:8080', changeOrigin: false } } },
});
