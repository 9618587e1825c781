# The deployments, for `prefect deploy --all` against your own server and for `ldkp up` alike.
# They need the work pools `cpu` and `gpu`, whose workers have ldkp installed.
name: ldkp
prefect-version: 3.10.0
build: null
push: null
# With no step at all, a worker would copy the whole folder that it runs in for each run.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: .

deployments:
  - name: pipeline
    entrypoint: ldkp.flows.pipeline.pipeline_flow
    work_pool: {name: cpu}
  - name: build
    entrypoint: ldkp.flows.build.build_flow
    work_pool: {name: cpu}
  - name: map
    entrypoint: ldkp.flows.map.map_flow
    work_pool: {name: cpu}
  - name: tag
    entrypoint: ldkp.flows.tag.tag_flow
    work_pool: {name: cpu}
  - name: split
    entrypoint: ldkp.flows.split.split_flow
    work_pool: {name: cpu}
  - name: benchmark
    entrypoint: ldkp.flows.benchmark.benchmark_flow
    work_pool: {name: cpu}
  - name: evaluate
    entrypoint: ldkp.flows.evaluate.evaluate_flow
    work_pool: {name: cpu}
  - name: sweep
    entrypoint: ldkp.flows.sweep.sweep_flow
    work_pool: {name: cpu}
  - name: batch
    entrypoint: ldkp.flows.batch.batch_flow
    work_pool: {name: cpu}
  # The flows above send their encoders' work to these two, which they find by name.
  - name: train
    entrypoint: ldkp.flows.train.train_flow
    work_pool: {name: gpu}
  - name: predict
    entrypoint: ldkp.flows.predict.predict_flow
    work_pool: {name: gpu}
  # Each checks a worker of its own pool.
  - name: doctor-cpu
    entrypoint: ldkp.flows.doctor.doctor_flow
    work_pool: {name: cpu}
  - name: doctor-gpu
    entrypoint: ldkp.flows.doctor.doctor_flow
    work_pool: {name: gpu}
