tensor_sources += files('checkpoint.cpp', 'learner.cpp', 'memory.cpp', 'objective.cpp', 'ranks.cpp', 'settings/pace.cpp', 'trainer.cpp')
cold_sources += files(
  'budget.cpp',
  'curves.cpp',
  'history.cpp',
  'memory_room.cpp',
  'report.cpp',
  'run_folder.cpp',
  'settings/choices.cpp',
  'settings/loop_settings.cpp',
  'settings/model_settings.cpp',
)
