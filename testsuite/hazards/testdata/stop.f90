! usage: stop [error]
program stopping
  implicit none
  integer :: cells(4), i
  !$acc parallel loop copyout(cells)
  do i = 1, 4
    cells(i) = i
  end do
  print '(a, i0)', 'sum ', sum(cells)
  print '(a)', 'constructs 1'
  if (command_argument_count() > 0) error stop 4
  stop 3
end program
