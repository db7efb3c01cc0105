import { build } from "./project.mjs";

build();
