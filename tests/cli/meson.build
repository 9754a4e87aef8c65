configure_file(input: 'heed_path.hpp.in', output: 'heed_path.hpp', configuration: {'path': heed_tool.full_path()})

suites += {
  'cli': files(
    'architectures_test.cpp',
    'document_test.cpp',
    'eval_test.cpp',
    'explain_test.cpp',
    'export_test.cpp',
    'fine_tuning_test.cpp',
    'frame_test.cpp',
    'guards_test.cpp',
    'inspect_test.cpp',
    'interventions_test.cpp',
    'language_test.cpp',
    'limits_test.cpp',
    'manual_test.cpp',
    'models_test.cpp',
    'records_test.cpp',
    'run_heed.cpp',
    'tiny_model.cpp',
    'train_cache_test.cpp',
    'train_characters_test.cpp',
    'train_data_test.cpp',
    'train_limits_test.cpp',
    'train_resume_test.cpp',
    'train_test.cpp',
    'translate_test.cpp',
  ),
}
if 'hub' in modules
  suites += {'cli': suites['cli'] + files('hub_server.cpp', 'pull_test.cpp')}
endif
if 'parquet' in modules
  suites += {'cli': suites['cli'] + files('parquet_test.cpp')}
endif
mpirun = find_program('mpirun', required: get_option('mpi'))
if mpi_dep.found() and mpirun.found()
  suites += {'cli': suites['cli'] + files('train_ranks_test.cpp')}
endif

test('shells', find_program('python3'), args: ['-B', files('shells.py'), heed_tool], timeout: 600)
test('tutorials', find_program('python3'), args: ['-B', files('tutorials.py'), heed_tool], timeout: 600)
