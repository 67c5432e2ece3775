import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(
  { ignores: ["target", "dist"] },
  js.configs.recommended,
  { files: ["**/*.ts"], extends: typescript.configs.recommended },
);
