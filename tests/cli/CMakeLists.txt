foreach(topic usage doctor install layers)
  usbeth_python_test(cli.${topic} system test_${topic}.py)
endforeach()
