version: "2"
run:
  tests: true
linters:
  default: standard
  enable: [depguard, errorlint, misspell, revive, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
  settings:
    # Imports run down the layers that docs/architecture.md draws. A name allows the
    # packages under it too, unless it ends in $. Commands, tools and tests may import anything.
    depguard:
      rules:
        parquet:
          files: ["$all", "!${base-path}/dataset/parquet/**", "!${base-path}/cmd/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/parquet-go, desc: only the programs that import dataset/parquet link Parquet code }
            - { pkg: github.com/mercer-go/mercer/dataset/parquet, desc: only a program may choose to link Parquet code }
        pipeline:
          files: ["${base-path}/pipeline/**", "!$test"]
          list-mode: lax
          deny: &outside-the-layer
            - { pkg: github.com/mercer-go/mercer, desc: a layer imports only those below it }
            - { pkg: github.com/alecthomas/kong, desc: the library links no command-line code }
            - { pkg: gonum.org/v1/plot, desc: the library links no plotting code }
            - { pkg: golang.org/x/perf, desc: the library links no benchmark code }
          allow:
            - github.com/mercer-go/mercer/solvers$
            - github.com/mercer-go/mercer/accel$
            - github.com/mercer-go/mercer/dataset$
            - github.com/mercer-go/mercer/kernels
            - github.com/mercer-go/mercer/internal/checkpoint
            - github.com/mercer-go/mercer/internal/cluster$
            - github.com/mercer-go/mercer/internal/datafile
            - github.com/mercer-go/mercer/internal/job
            - github.com/mercer-go/mercer/internal/lower
            - github.com/mercer-go/mercer/internal/memory
            - github.com/mercer-go/mercer/internal/modelfile
            - github.com/mercer-go/mercer/internal/outfile
            - github.com/mercer-go/mercer/internal/param
            - github.com/mercer-go/mercer/internal/points
        solvers:
          files: ["${base-path}/solvers/*.go", "!$test"]
          list-mode: lax
          deny: *outside-the-layer
          allow:
            - github.com/mercer-go/mercer/solvers/internal
            - github.com/mercer-go/mercer/accel$
            - github.com/mercer-go/mercer/dataset$
            - github.com/mercer-go/mercer/kernels
            - github.com/mercer-go/mercer/internal/checkpoint
            - github.com/mercer-go/mercer/internal/cluster$
            - github.com/mercer-go/mercer/internal/compute$
            - github.com/mercer-go/mercer/internal/job
            - github.com/mercer-go/mercer/internal/lower
            - github.com/mercer-go/mercer/internal/modelfile
            - github.com/mercer-go/mercer/internal/outfile
            - github.com/mercer-go/mercer/internal/parallel
            - github.com/mercer-go/mercer/internal/points
        algorithms:
          files: ["${base-path}/solvers/internal/**", "!$test"]
          list-mode: lax
          deny: *outside-the-layer
          allow:
            - github.com/mercer-go/mercer/solvers/internal
            - github.com/mercer-go/mercer/kernels
            - github.com/mercer-go/mercer/internal/checkpoint
            - github.com/mercer-go/mercer/internal/cluster$
            - github.com/mercer-go/mercer/internal/compute$
            - github.com/mercer-go/mercer/internal/datafile
            - github.com/mercer-go/mercer/internal/job
            - github.com/mercer-go/mercer/internal/lower
            - github.com/mercer-go/mercer/internal/modelfile
            - github.com/mercer-go/mercer/internal/parallel
            - github.com/mercer-go/mercer/internal/param
            - github.com/mercer-go/mercer/internal/points
        accel:
          files: ["${base-path}/accel/*.go", "!$test"]
          list-mode: lax
          deny: *outside-the-layer
          allow:
            - github.com/mercer-go/mercer/dataset$
            - github.com/mercer-go/mercer/kernels
            - github.com/mercer-go/mercer/internal/cluster$
            - github.com/mercer-go/mercer/internal/compute$
            - github.com/mercer-go/mercer/internal/dispatch
            - github.com/mercer-go/mercer/internal/job
            - github.com/mercer-go/mercer/internal/parallel
            - github.com/mercer-go/mercer/internal/points
        job:
          files: ["${base-path}/internal/job/**", "!$test"]
          list-mode: lax
          deny: *outside-the-layer
          allow:
            - github.com/mercer-go/mercer/kernels
            - github.com/mercer-go/mercer/internal/cluster$
            - github.com/mercer-go/mercer/internal/compute$
            - github.com/mercer-go/mercer/internal/dispatch
            - github.com/mercer-go/mercer/internal/lower
            - github.com/mercer-go/mercer/internal/memory
            - github.com/mercer-go/mercer/internal/node
            - github.com/mercer-go/mercer/internal/parallel
            - github.com/mercer-go/mercer/internal/points
        dispatch:
          files: ["${base-path}/internal/dispatch/**", "!$test"]
          list-mode: lax
          deny: *outside-the-layer
          allow:
            - github.com/mercer-go/mercer/accel/
            - github.com/mercer-go/mercer/internal/compute$
        lower:
          files: ["${base-path}/internal/lower/**", "!$test"]
          list-mode: lax
          deny: *outside-the-layer
          allow:
            - github.com/mercer-go/mercer/kernels
            - github.com/mercer-go/mercer/internal/cluster$
            - github.com/mercer-go/mercer/internal/compute$
            - github.com/mercer-go/mercer/internal/features
            - github.com/mercer-go/mercer/internal/param
            - github.com/mercer-go/mercer/internal/points
        backends:
          files: ["${base-path}/accel/*/**", "!**/_asm/**", "!$test"]
          list-mode: lax
          deny: *outside-the-layer
          allow:
            - github.com/mercer-go/mercer/accel/
            - github.com/mercer-go/mercer/internal/cluster$
            - github.com/mercer-go/mercer/internal/compute$
            - github.com/mercer-go/mercer/internal/compute/reference
            - github.com/mercer-go/mercer/internal/memory
            - github.com/mercer-go/mercer/internal/node
            - github.com/mercer-go/mercer/internal/parallel
            - github.com/mercer-go/mercer/internal/points
        contract:
          files: ["${base-path}/internal/compute/**", "!$test"]
          list-mode: lax
          deny: *outside-the-layer
          allow:
            - github.com/mercer-go/mercer/internal/compute
            - github.com/mercer-go/mercer/internal/parallel
            - github.com/mercer-go/mercer/internal/points
        values:
          files: ["${base-path}/kernels/**", "${base-path}/dataset/**", "!$test"]
          list-mode: lax
          deny: *outside-the-layer
          allow:
            - github.com/mercer-go/mercer/dataset/internal
            - github.com/mercer-go/mercer/internal/cluster$
            - github.com/mercer-go/mercer/internal/datafile
            - github.com/mercer-go/mercer/internal/features
            - github.com/mercer-go/mercer/internal/memory
            - github.com/mercer-go/mercer/internal/parallel
            - github.com/mercer-go/mercer/internal/param
            - github.com/mercer-go/mercer/internal/points
        base:
          files: ["${base-path}/internal/{checkpoint,cluster,datafile,features,memory,modelfile,node,outfile,parallel,param,points}/**", "!$test"]
          list-mode: lax
          deny: *outside-the-layer
          allow:
            - github.com/mercer-go/mercer/internal/cluster
            - github.com/mercer-go/mercer/internal/datafile
            - github.com/mercer-go/mercer/internal/memory
            - github.com/mercer-go/mercer/internal/outfile
            - github.com/mercer-go/mercer/internal/parallel
            - github.com/mercer-go/mercer/internal/points
formatters:
  enable: [gofmt]
