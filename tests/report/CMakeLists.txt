foreach(topic analysis answer ranking formats reading browser)
  usbeth_python_test(report.${topic} system test_${topic}.py)
endforeach()
